import sys

from emofactor.util.errors import UserError
from emofactor.util.platforms import refuse_windows


def main() -> None:
    try:
        refuse_windows()
    except UserError as error:
        sys.exit(f"error: {error}")
    from emofactor.commands.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
