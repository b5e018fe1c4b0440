from emofactor.commands.main import main

main()
