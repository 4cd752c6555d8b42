import pytest

from stilltrue import InputError
from stilltrue.work.series import importing
from stilltrue.work.series.model import iso

POINTS = [("2024-03-09", 10.5), ("2024-03-14", 1229)]


@pytest.fixture
def read(tmp_path):
    def read(content, column="", date_column="", dates="", decimal=""):
        path = tmp_path / "a.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        samples, _ = importing.read(
            str(path), "a.csv", importing.Choices(column, date_column, dates, decimal)
        )
        return [(iso(at), value) for at, value in samples]

    return read


@pytest.mark.parametrize(
    "content",
    [
        "2024-03-09,10.5\n2024-03-14,1229",
        "\ufeffBuilds, March\r\n\r\nDate;Value\r\n09.03.2024;10,5\r\n;\r\n14.03.2024;1.229\r\nSumme;1.239,5",
        "sep=|\nDay|Cost\n3/9/24|$10.50\n3/14/24|$1,229.00\nTotal|$1,239.50\nSource: billing\n",
        "Date\tValue\r9 Mar 2024\t10.5%\r14-Mar-24\t1 229%\r".encode("utf-16"),
        "Datum;Größe\n45360;10,50 €\n45365;1\u00a0229,00 €\n".encode("cp1252"),
        'Made,2024-04-01\n,Note,Date,Cost\n,,,USD\n,"a\nb","March 9, 2024",10.5\n,,"Mar 14, 2024","1,229"\n',
        "Date,2024\n2024-03-01,\n2024/3/9,10.5\nDate,2024\n2024-03-10,#N/A\n20240314,1.229E+03\n",
        '# log\n{"ts": 1709942400, "n": 10.5}\n\n{"n": 1229, "ok": true, "ts": 1710374400000}\n',
    ],
    ids=range(8),
)
def test_files_are_read_as_spreadsheets_save_them(read, content):
    assert read(content) == POINTS


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(1,234.50)", -1234.5),
        ("$(5)", -5),
        ("-£5", -5),
        ("5-", -5),
        ("−0,125", -0.125),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("1234,567", 1234.567),
        ("12 %", 12),
    ],
)
def test_numbers_are_read_as_they_are_shown(read, text, value):
    assert read(f"Date;Value\n2024-03-09;{text}\n") == [("2024-03-09", value)]


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ("3/14/2024 12:05 AM", "2024-03-14T00:05:00Z"),
        ("Thu, 14 Mar 2024 13:00:00 +0100", "2024-03-14T12:00:00Z"),
        ("2024-03-14 9:30:00 UTC", "2024-03-14T09:30:00Z"),
        ("45365,75", "2024-03-14T18:00:00Z"),
        ("03/03/2024", "2024-03-03"),
        ("March 2024", "2024-03-01"),
        ("3 Octo 2024", "2024-10-03"),
    ],
)
def test_dates_are_read_as_they_are_shown(read, text, at):
    assert read(f"Date;Value\n{text};1\n") == [(at, 1)]


@pytest.mark.parametrize(
    ("content", "message", "choice", "point"),
    [
        ("d;v\n01/02/2024;1", "--dates day-first or", {"dates": "month-first"}, ("2024-01-02", 1)),
        ("d;v\n24-03-09;1", "--dates year-first", {"dates": "year-first"}, ("2024-03-09", 1)),
        ("d;v\n2024-03-09;1.234", "--decimal point or", {"decimal": "comma"}, ("2024-03-09", 1234)),
        ("d,a,b\n2024-03-09,1,2", "--column: 2 'a', 3 'b'", {"column": "B"}, ("2024-03-09", 2)),
        ("a,b,v\n2024-03-09,2024-03-10,2", "--date-column", {"date_column": "2"}, ("2024-03-10", 2)),
        ("runs,v\n45360,2", "--date-column", {"date_column": "runs"}, ("2024-03-09", 2)),
    ],
)
def test_what_is_ambiguous_names_its_line_and_the_flag_that_settles_it(read, content, message, choice, point):
    with pytest.raises(InputError, match=f"a.csv, line 2: .*{message}"):
        read(content)
    assert read(content, **choice) == [point]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("13/01/2024,1\n01/13/2024,1", "line 3.*unlike line 2"),
        ('2024-01-01,1.5\n2024-01-02,"1,5"', "line 3.*unlike line 2"),
        ("2024-01-01,12%\n2024-01-02,0.12", "line 3.*unit"),
        ("2024-01-01,$1\n2024-01-02,€1", "line 3.*unit"),
        ("2024-01-01,1,234", "line 2.*too many cells"),
        ("soon,1\n2024-01-02,1", "line 2.*not a date"),
        ("2024-01-01,lots\n2024-01-02,1", "line 2.*not a number"),
        ("Jan-30,1", "line 2.*a day or a year"),
        ("2024-01-01,1\n30-Jan,1", "line 3.*a day or a year"),
        ("2024-02-30,1", "line 2.*not a date"),
        ("2024-01-01,1\n,1", "line 3.*not a date"),
        ("2024-01-01,1\n2024-01-02,1\n2024-01-03;1", "line 4.*separated"),
        ('2024-01-01,"1\n2024-01-02,1', "line 2.*quotes"),
        ("", "no row"),
    ],
)
def test_a_row_that_cannot_be_trusted_is_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"date,value\n{rows}\n")


def test_one_bad_row_keeps_the_whole_file_out_and_skipped_lines_are_named(cli, repo):
    repo.write("a.csv", "Title\ndate,value\n2024-01-01,1\n2024-01-02,x\n")
    assert cli("series", "import", "s", "a.csv").status == 2
    assert cli("series", "list", "--json").json == {"series": []}
    repo.write("a.csv", "Title\ndate,value\n2024-01-01,1\n2024-01-02,\n")
    assert cli("series", "import", "s", "a.csv").err == "Added 1 point. No point on lines 1, 4.\n"


def test_a_column_headed_time_is_the_time_of_day_or_else_the_value(read):
    assert read("Date,Time,Load\n2024-03-09,9:30 PM,2\n") == [("2024-03-09T21:30:00Z", 2)]
    assert read("Date,Time\n2024-03-09,45000\n") == [("2024-03-09", 45000)]


@pytest.mark.parametrize(("zero", "other"), [(" $-   ", '" $1,200.00 "'), (" -   € ", '"1.200,00 €"')])
def test_the_accounting_format_shows_zero_as_a_dash(repo, zero, other):
    series = repo._open("").series
    series.import_file("s", repo.write("s.csv", f"date,value\n2030-01-01,{zero}\n2030-01-02,{other}\n"))
    assert [point.value for point in series.points("s")] == [0, 1200]
