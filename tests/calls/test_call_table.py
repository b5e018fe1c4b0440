"""The table of calls, as services and telephone systems write it."""

import datetime
import itertools

import phonenumbers
import pytest

from emofactor.calls.file_names import NamePattern
from emofactor.calls.identity import NOBODY, identities
from emofactor.calls.listing import read_calls
from emofactor.data.files import resolve
from emofactor.util.errors import UserError

ONE_CLIENT = [
    ["+442079460001", "020 7946 0001", "+44 (0)20 7946 0001", "00442079460001", "442079460001", "2079460001"],
    ["'+44 20 7946 0002", '"Anna Berg" <02079460002>', "sip:+442079460002@pbx.example", "442079460002.0"],
    ["(212) 555-0101", "1-212-555-0101", "212.555.0101", "+1 212 555 0101"],
    ["090-1234-5678", "０９０ー１２３４ー５６７８", "9012345678"],
    ["山田 太郎", "山田太郎", "山田　太郎"],
    ["ﾔﾏﾀﾞ ﾀﾛｳ", "ヤマダタロウ"],
    ["Ann Abel", " ANN  abel", "Ａｎｎ Ａｂｅｌ"],
    *([name] for name in ("Anna Bel", "555-0101", "+1 646 555 0101", "1-23", "12-3", "007", "7", "0")),
]


def listed(tmp_path, text, **renaming):
    (table := tmp_path / "calls.csv").write_text(text)
    return read_calls(table, print, renaming)[1]


def test_spellings_are_one_client_and_others_stay_apart():
    identity = identities(itertools.chain(*ONE_CLIENT))
    keys = [{identity[name] for name in names} for names in ONE_CLIENT]
    assert [len(own) for own in keys] == [1] * len(keys)
    assert len(set.union(*keys) - {NOBODY}) == len(keys)


def test_each_countrys_number_is_one_client_in_any_format():
    formats = phonenumbers.PhoneNumberFormat
    for region in ("GB", "US", "DE", "FR", "JP", "IT", "ES", "AU", "IN", "BR", "DK", "PL"):
        number = phonenumbers.example_number(region)
        forms = (formats.E164, formats.NATIONAL, formats.INTERNATIONAL, formats.RFC3966)
        assert len(set(identities(phonenumbers.format_number(number, form) for form in forms).values())) == 1, region


def test_a_national_number_that_fits_two_countries_joins_neither():
    assert len(set(identities(["+33 6 12345678", "+31 6 12345678", "06 12345678"]).values())) == 3


@pytest.mark.parametrize("name", ["Anonymous", "unknown", '"Anonymous" <anonymous>', '"" <>', "非通知", "+266696687"])
def test_a_withheld_number_is_nobody(name):
    assert identities([name]) == {name: NOBODY}


def test_a_freepbx_log(tmp_path):
    names = [f"{kind}-20260301-235950-1772409590.{n}.wav" for n, kind in enumerate(["in-6-5550101", "out-5550101-6"])]
    (folder := tmp_path / "monitor/2026/03/01").mkdir(parents=True)
    for name in names:
        (folder / name).touch()
    text = (
        "calldate,clid,src,dst,channel,disposition,recordingfile\n"
        f'2026-03-01 23:59:50,"""Anna"" <5550101>",5550101,600,PJSIP/trunk-0000002a,ANSWERED,{names[0]}\n'
        f'2026-03-02 00:00:01,"""Desk"" <600>",600,5550101,Local/600@from-internal-01;2,ANSWERED,{names[1]}\n'
        '2026-03-02 10:00:00,""""" <>",,600,SIP/trunk-0000002c,BUSY,\n'
    )
    with pytest.raises(UserError, match="--column client=src"):
        listed(tmp_path, text)
    for heading in ("src", "dst", "clid"):
        inbound, outbound, busy = listed(tmp_path, text, client=heading)
        assert [call.path for call in (inbound, outbound)] == [str(folder / name) for name in names]
        assert "5550101" in inbound.client and inbound.client == outbound.client
        assert not any(call.error or call.channel for call in (inbound, outbound, busy))
        assert (inbound.likely_channel, outbound.likely_channel) == (1, 2)
        assert busy.unrecorded == "the call was not answered"


def test_any_heading_can_be_named_or_set_aside(tmp_path):
    text = "Export\nAufnahme;Kunde;Tag;Channel;Seite\na.wav;Anna;4.3.2026;voice;2\n"
    named = {"path": "aufnahme", "client": "Kunde", "date": "Tag"}
    assert "--column channel=" in listed(tmp_path, text, **named)[0].error
    assert listed(tmp_path, text, **named, channel="Seite")[0].channel == 2
    (call,) = listed(tmp_path, text, **named, channel="")
    assert (call.client, call.date, call.channel, call.error) == ("Anna", "2026-03-04", None, "")
    with pytest.raises(UserError, match="no column 'Datei'; its columns are: Aufnahme"):
        listed(tmp_path, text, **named | {"path": "Datei"})
    with pytest.raises(UserError, match="--column path="):
        listed(tmp_path, text)


def test_a_future_date_and_a_rounded_number_are_errors_of_their_rows(tmp_path):
    today = datetime.date.today()
    text = f"path,client,date\na.wav,A,{today}\nb.wav,A,{today + datetime.timedelta(3)}\nc.wav,4.42079E+11,{today}\n"
    good, future, rounded = listed(tmp_path, text)
    assert not good.error and "future" in future.error and not future.date and "rounded" in rounded.error


def test_a_table_without_any_recording_is_refused(tmp_path):
    with pytest.raises(UserError, match="names no recording"):
        listed(tmp_path, "path,client,date\n,A,2026-03-01\nNULL,B,2026-03-01\n")


@pytest.mark.parametrize(
    ("pattern", "name", "cells"),
    [
        ("{client}_{date}*", "x/Anna_Berg_2026-03-04_1015.wav", ["Anna_Berg", "2026-03-04"]),
        ("{client}/{date}", "Dr. Lee (2)/2026_03_04.mp3", ["Dr. Lee (2)", "2026-03-04"]),
        ("{date}/{client}.wav", "2026/03/04/Mary-Ann.WAV", ["Mary-Ann", "2026/03/04"]),
        ("*-*-{client}-{date}-*", "in-600-2125550101-20260304-101500-1772619300.7.wav", ["2125550101", "20260304"]),
        ("{date} {client} {channel}", "4 Mar 2026 Anna Berg L.flac", ["Anna Berg", "4 Mar 2026", "L"]),
    ],
)
def test_a_pattern_reads_a_name(pattern, name, cells):
    assert NamePattern(pattern).cells(name) == cells


def test_a_pattern_does_not_guess():
    with pytest.raises(UserError, match="two ways"):
        NamePattern("*-{client}-{date}-*").cells("in-600-5550101-20260304-101500.wav")
    with pytest.raises(UserError, match="does not fit"):
        NamePattern("{client}_{date}").cells("greeting.wav")
    for pattern in ("{client}", "{name}_{date}", "{client}{client}{date}"):
        with pytest.raises(UserError, match="once each"):
            NamePattern(pattern)


def test_a_folder_is_listed_once_however_many_of_its_files_are_missing(tmp_path, monkeypatch):
    (tmp_path / "Here.wav").touch()
    listings = []
    monkeypatch.setattr("os.listdir", lambda folder: listings.append(folder) or ["Here.wav"])
    found = [resolve(name, tmp_path) for name in ("here.WAV", *(f"{n}.wav" for n in range(50)))]
    assert found[0] == str(tmp_path / "Here.wav") and listings.count(str(tmp_path)) == 1
