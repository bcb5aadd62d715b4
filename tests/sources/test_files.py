"""Delimited text: files as people save them, and the faults that must not pass."""

import datetime as dt
import operator
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hatline.errors import HatlineError
from hatline.options import FileOptions
from hatline.sources.columns import Labels
from hatline.sources.files import delimited, open_files

CLEAN = "size,price,city\n72,1.5,Lyon\n80,2.25,Orléans\n65,-3,Lyon\n91,,Paris\n"
VALUES = {
    "size": [72, 80, 65, 91],
    "price": [1.5, 2.25, -3, None],
    "city": ["Lyon", "Orléans", "Lyon", "Paris"],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
BEYOND_THE_HEAD = 12_000


@pytest.fixture
def opened(tmp_path):
    def open_text(text, /, **options):
        path = tmp_path / "houses.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_files([path], FileOptions(**options))

    return open_text


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CELLS", 2000)


def blocks(source, **roles):
    request = roles or dict.fromkeys(source.names, "any")
    return source.reduce(lambda block: [block], operator.add, request)


def cells(column):
    if isinstance(column, Labels):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    return [None if np.isnan(value) else value for value in getattr(column, "high", column)]


def read(source, **roles):
    found = blocks(source, **roles)
    return {n: [c for block in found for c in cells(block.columns[n])] for n in found[0].columns}


def column(*texts):
    return "x;y\n" + "".join(f"{text};1\n" for text in texts)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace("Lyon", ' "Lyon" '),
    "capitals": CLEAN.replace("size,price", "SIZE,Price"),
    "loose accents": unicodedata.normalize("NFD", CLEAN),
    "empty rows": CLEAN.replace("Lyon\n", "Lyon\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in one row": CLEAN.replace("Paris", "Paris,"),
    "title": "Houses sold\n\n" + CLEAN,
    "padded title": "Houses,,\nExported,2024-01-02,\n,,\n" + CLEAN,
    "title with commas": "Houses, flats, and barns\n" + CLEAN,
    "title with commas over decimal commas": "Houses, 2024\nSold, rented\n" + EUROPEAN,
    "title with an inch mark": 'Pipes of 5"\n' + CLEAN,
    "comments": "# a, b, c\n" * 500 + CLEAN,
    "details above": "Latitude,45.7\nLongitude,4.8\n" + CLEAN,
    "band": "House,,Place\n" + CLEAN,
    "name merged over a band": "size,Sale,\n" + CLEAN.removeprefix("size"),
    "header as a comment": "# made up\n# " + CLEAN,
    "R's row names": "size,price,city\n"
    + "".join(map("{},{}\n".format, "abcd", CLEAN.split()[1:])),
    "runs of blanks": CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n  "),
    "footnotes": CLEAN + '\nSource: the town hall, 2024\n"In euros,\nnet",,\n* estimated\n',
    "end of file mark": CLEAN.strip() + "\x1a",
    "code fence": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\n" + EUROPEAN,
    "row labels": "," + CLEAN.strip().replace("\n", "\nrow,"),
    **{word: CLEAN.replace(",,", f",{word},") for word in ["NA", "N/A", "null", "NaN", " NA "]},
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(opened, way):
    source = opened(SAVED[way])
    assert read(source, size="any", price="any", city="any") == VALUES
    assert source.warnings() == []
    assert sum(frame.height for frame in source.frames()) == 4


def test_skipped_lines_are_in_the_notes(opened):
    source = opened("Houses\n\n" + CLEAN + "\n,,\n")
    read(source)
    above, empty = source.notes()
    assert "2 lines above the header" in above and "2 empty rows" in empty


def test_a_row_of_missing_values_is_a_row_but_an_empty_row_is_not(opened):
    assert read(opened("x,y\n1,2\nNA,NA\n,\n3,4\n"))["x"] == [1, None, 3]


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (["1,234.5", "1,234"], {}, [1234.5, 1234]),
        (["1.234,5", "1.234"], {}, [1234.5, 1234]),
        (["1,234", "0,125"], {}, [1.234, 0.125]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1\u00a0234,5", "−2"], {}, [1234.5, -2]),
        (["inf", "-Inf", "1e3"], {}, [np.inf, -np.inf, 1000]),
        (["-999", "-999.0", "?", "NA", "4"], {"na_values": ["-999", "?"]}, [None] * 4 + [4]),
        (["TRUE", "false", "", "True"], {}, ["True", "False", None, "True"]),
        (["<25", "25-29", "1-1.5l"], {}, ["<25", "25-29", "1-1.5l"]),
        (["10mg", "20mg", "placebo"], {}, ["10mg", "20mg", "placebo"]),
        (["10mg", "20mg"], {}, ["10mg", "20mg"]),
        (["10mg", "20mg"] * 99, {}, ["10mg", "20mg"] * 99),
        (["5A", "5B", "6A"], {}, ["5A", "5B", "6A"]),
        (["2001-02", "2002-03"], {}, ["2001-02", "2002-03"]),
        (["1234-56", "7777-88"], {}, ["1234-56", "7777-88"]),
        (["007", "1e3", "2024-01-02"], {"text": ["X"]}, ["007", "1e3", "2024-01-02"]),
        (["24%", "-0.7 %", "NA", "57%"], {}, [0.24, -0.007, None, 0.57]),
        (["$1,234", "-$5", "($7)", "$-2"], {}, [1234, -5, -7, -2]),
        (["1.234,50 €", "7 €"], {}, [1234.5, 7]),
        (["1949-04", "1970-02"], {}, [-7580, 31]),
        (["Apr 1949", "Feb 1970"], {}, [-7580, 31]),
        (["Apr-72", "Feb-70"], {}, [821, 31]),
        (["19700102", "20240304"], {}, [1, 19786]),
        (["19700102T120000", "20240304T000000"], {}, [1.5, 19786]),
        (["19700102", "20249999"], {}, [19700102, 20249999]),
        (["1/13/69", "1/2/70"], {"first_year": 1950}, [-353, 1]),
        (["1/13/69", "1/2/70"], {"first_year": 1970}, [36172, 1]),
        (['5" pipe', '7" pipe', '"open'], {}, ['5" pipe', '7" pipe', '"open']),
        (["US", "NA"], {"na_values": [""]}, ["US", "NA"]),
        (["US", "NA"], {"na_values": ["NA"]}, ["US", None]),
        (['the "best" one', '"a;""b"";\nc"'], {}, ['the "best" one', 'a;"b";\nc']),
    ],
)
def test_cells_have_the_values_that_they_show(opened, texts, options, expected):
    assert read(opened(column(*texts), **options))["x"] == expected


@pytest.mark.parametrize(
    "pattern",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y"],
        *["%d %B %Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f"],
        *["%m/%d/%Y %I:%M %p", "%Y-%m-%dT06:00:00+06:00"],
    ],
)
def test_usual_date_spellings_give_days_since_1970(opened, pattern):
    days = [dt.datetime(2024, 3, 4), dt.datetime(2024, 5, 25)]
    (block,) = blocks(opened(column(*(day.strftime(pattern) for day in days))))
    assert cells(block.columns["x"]) == [19786, 19868]
    assert block.dates == {"x"}


@pytest.mark.parametrize(("text", "pattern"), [("04/03/2024", "%d/%m/%Y"), ("20240304", "%Y%m%d")])
def test_date_format_settles_a_date(opened, text, pattern):
    assert read(opened(column(text), date_format=pattern)) == {"x": [19786], "y": [1]}


def test_whole_numbers_too_long_for_a_float_stay_exact(opened):
    x = blocks(opened(column(1, 2**60 + 1)))[0].columns["x"]
    assert int(x.high[1]) + int(x.low[1]) == 2**60 + 1


@pytest.mark.parametrize(
    ("texts", "role", "expected"),
    [
        (["01", "2"], "text", ["01", "2"]),
        (["01", "2"], "category", [1, 2]),
        (["3.1", "3.10", "3.9"], "category", ["3.1", "3.10", "3.9"]),
        (["01", "1", "2"], "category", ["01", "1", "2"]),
        (["1", "1.0", "2.50"], "category", [1, 1, 2.5]),
        (["10mg", "20mg"], "category", ["10mg", "20mg"]),
        (["10mg", "20 mg"], "number", [10, 20]),
        (["01", "2", "3+"], "category", ["01", "2", "3+"]),
        (["1" * 20, "1" * 19 + "2"], "category", ["1" * 20, "1" * 19 + "2"]),
        (["", "NA"], "date", [None, None]),
    ],
)
def test_a_column_is_read_as_what_it_is_wanted_as(opened, texts, role, expected):
    assert read(opened(column(*texts)), x=role)["x"] == expected


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("restartable", [True, False])
@pytest.mark.parametrize(
    ("usual", "last", "role", "expected"),
    [
        ("1", "2.5", "number", [1, 2.5]),
        ("1", "2,5", "number", [1, 2.5]),
        ("1", "many", "category", ["1", "many"]),
        ("3.1", "3.10", "category", ["3.1", "3.10"]),
        ("", "5%", "number", [None, 0.05]),
        ("", "Lyon", "any", [None, "Lyon"]),
        ("Lyon", "7", "any", ["Lyon", "7"]),
        ("true", "maybe", "any", ["true", "maybe"]),
        ("04/03/2024", "25/05/2024", "date", [19786, 19868]),
    ],
)
def test_the_last_row_can_settle_a_column(opened, usual, last, role, expected, restartable):
    source = opened(column(*[usual] * BEYOND_THE_HEAD, last))
    found = blocks(source, x=role) if restartable else list(source.map(lambda b: b, {"x": role}))
    assert [cells(found[0].columns["x"])[0], cells(found[-1].columns["x"])[-1]] == expected


ROWS = "".join(f"{size},{size * size},c{size}\n" for size in range(1, 6))
MEASURES = "".join(f"{size} m2,1\n" for size in range(70, 78))
HEADER = "size,price,city\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("65", "72 m2"), r'line 4: column "size" holds "72 m2".*C\(size\)'),
        (CLEAN.replace("65", "#DIV/0!"), 'line 4: column "size" holds "#DIV/0!"'),
        (CLEAN.replace("80", '"1,234"'), 'line 3: column "size" holds "1,234".*decimal='),
        (EUROPEAN.replace("80", "1.234"), 'line 3: column "size" holds "1.234".*decimal='),
        (EUROPEAN.replace("-3", "3.5"), 'line 4: column "price" holds "3.5".*decimal'),
        ("size,price\n$5,1\n6,2\n7,3\n", 'line 2: column "size" holds "\\$5"'),
        ("size,price\n" + MEASURES, r"line 2: .*I\(size\).*C\(size\)"),
        ("size,price\n" + "1 m2,1\n" * 50 + MEASURES * 50, r"line 2: .*I\(size\).*C\(size\)"),
        ("size;price\n1.234;5\n1.950;6\n", 'line 2: column "size" holds "1.234".*decimal='),
        ("size\tprice\n" + "950\t5\n" * 99 + "1.234\t6\n", "line 101: .*decimal="),
        ("size,price\n6/15/64,1\n6/15/71,2\n", "line 2: .*first_year"),
        ("size,price\n10,2,5\n12,4,1\n", "line 2: .* 3 fields.*names="),
        ("size,price\n1,2\n2,3\n4,9\n3,1\n2.5,3.75\n", "line 6: .*mean"),
        (HEADER + ROWS + "80,b\n", "line 7: .* 2 fields.*range="),
        (HEADER + '1,2,"\n3,4,"\n', "line 2: .*stray one"),
        ("size,price\n" + "?,1\n" * 9 + "1,1\n2,1\n3,1\n", 'line 2: column "size".*na_values'),
        ("size,price\n" + "<0.5,1\n" * 9 + "1,1\n2,1\n3,1\n", 'line 2: column "size" holds "<0.5"'),
        ("size,price\n03/04/2024,1\n05/06/2024,2\n", 'line 2: .*date_format="%d/%m/%Y"'),
        ("size,price\n2024-01-02,1\n2024-02-30,2\n", "line 3: .*not a date"),
        ("size,price\nUS,1\nNA,2\n", "line 3: .*Namibia.*na_values"),
        (HEADER + ROWS + "80,1,500,b\n", "line 7: .* 4 fields"),
        (HEADER + "80,1,500,b\n" + ROWS, "line 2: .* 4 fields"),
        (HEADER + "m2,EUR,\n" + ROWS, "line 2: .*units"),
        (HEADER + ROWS + "15,55,Total\n", "line 7: .*totals row"),
        (HEADER + ROWS + "15,55,\n", "line 7: .*totals row"),
        (HEADER + ROWS + "Total,55,\n", "line 7: .*totals row"),
        (HEADER + ROWS + "3,11,Mean\n", "line 7: .*Mean.*summary"),
        ("size,price\n2024-01-02,1\n2024-01-03,2\nTotal,3\n", "line 4: .*totals row"),
        (CLEAN.replace("Paris", "Pa\0ris"), "line 5: .*NUL"),
        ("1,2\n3,4\n", "V1.*line 1 is the header"),
        ("size,price,size\n1,2,3\n", 'more than one column named "size"'),
        (CLEAN.encode("cp1252"), "line 3: .*encoding="),
        (CLEAN.encode("utf-16"), "line 1: .*encoding="),
        ("", "is empty"),
        ("\n \n", "is empty"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place(opened, text, message):
    with pytest.raises(HatlineError, match=f"houses.csv.*{message}"):
        read(opened(text), size="any", price="any")


@pytest.mark.parametrize("title", ["", "Heights\n"])
def test_spaces_within_cells_do_not_separate_them(opened, title):
    source = opened(title + "at,age,x\n" + "2024-01-02 13:40:36,< 20 yrs,1\n" * 5)
    assert read(source, x="any") == {"x": [1] * 5}


def test_one_column_shows_what_groups_the_thousands_of_another(opened):
    assert read(opened('x,y\n"2,241","7,180.91"\n'))["x"] == [2241]


def test_a_last_row_with_only_a_label_is_a_row(opened):
    assert read(opened("city,x\nLyon,1\nLe Mans,\n")) == {
        "city": ["Lyon", "Le Mans"],
        "x": [1, None],
    }


def test_a_text_response_is_called_text(opened):
    with pytest.raises(HatlineError, match='"Lyon", so it is text'):
        read(opened(CLEAN), city="number")


def test_the_notes_say_how_a_file_was_read(opened):
    source = opened("Title\nday;share;size\n25.03.2024;5%;1,5\n01.02.2023;7%;2\nSource: us\n")
    read(source)
    notes = " ".join(source.notes())
    for words in ["range 2:4", "from 2023-02-01 to 2024-03-25", "0.24", "decimal comma"]:
        assert words in notes


def test_a_stray_word_in_an_unused_column_does_not_matter(opened):
    assert read(opened(CLEAN.replace("-3", "ask")), size="any") == {"size": VALUES["size"]}


def test_a_last_row_that_is_a_sum_by_chance_is_kept(opened):
    assert read(opened("x,y\n1,2\n2,4\n3,6\n6,12\n"))["x"] == [1, 2, 3, 6]


def test_cells_that_look_like_compressed_data_are_text(opened):
    assert read(opened("g,y\nx^,1\n")) == {"g": ["x^"], "y": [1]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_is_decoded_as_the_encoding_given(opened, encoding):
    assert read(opened(CLEAN.encode(encoding), encoding=encoding)) == VALUES


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("fault", ["word,a", "1,a,b", "1"])
def test_line_numbers_count_titles_empty_lines_and_quoted_line_ends(opened, fault):
    text = "Title\n\nx,note\n" + '1,"two\nlines"\n\n' * 3000 + fault + "\n2,a\n"
    with pytest.raises(HatlineError, match=r"houses\.csv, line 9004:"):
        read(opened(text), x="any")


@pytest.mark.usefixtures("small_blocks")
def test_blocks_have_the_same_boundaries_whatever_is_requested(opened):
    source = opened("x,g\n" + "".join(f'{row},"a\nb"\n\n' for row in range(5000)))
    by_x, by_g = blocks(source, x="any"), blocks(source, g="text")
    assert len(by_x) > 3
    assert [block.start for block in by_x] == [block.columns["x"][0] for block in by_x]
    sizes = [frame.height for frame in source.frames()]
    assert [block.size for block in by_x] == [block.size for block in by_g] == sizes


def test_frames_hold_the_cells_as_written(opened):
    (frame,) = opened("id;price\n007;1,50\n\nNA;2\n").frames()
    assert frame.to_dict(as_series=False) == {"id": ["007", "NA"], "price": ["1,50", "2"]}


def test_a_row_of_control_characters_is_empty(opened):
    assert read(opened("x,y\n\x1c\n1,2\n")) == {"x": [1], "y": [2]}


def test_a_header_alone_gives_one_empty_block(opened):
    assert [block.size for block in blocks(opened("x,y\n"))] == [0]


FRAGMENTS = [
    *(bytes([byte]) for byte in b',,;\t|\n\n\r"" .-\0\xff\x1c'),
    *b"x y 1 23 4.5 NA true sep= Total 03/04/2024 2024-01-02 inf 1e999 \xef\xbb\xbf PAR1".split(),
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    start=st.sampled_from([b"", b"x,y\n", b"x;y\n1;2\n", b"\x1f\x8b", b"PK\3\4", b"PAR1\x15"]),
    data=st.binary(max_size=30) | st.lists(st.sampled_from(FRAGMENTS), max_size=30).map(b"".join),
    role=st.sampled_from(["any", "number", "date", "category", "text"]),
)
def test_any_bytes_give_a_result_or_a_refusal(tmp_path_factory, start, data, role):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(start + data)
    try:
        source = open_files([path], FileOptions())
        request = dict.fromkeys(source.names, role)
        rows = source.reduce(lambda block: block.size, operator.add, request)
    except HatlineError:
        return
    assert rows == sum(frame.height for frame in source.frames())
    assert all("line" in source.locate(row) for row in range(rows))
