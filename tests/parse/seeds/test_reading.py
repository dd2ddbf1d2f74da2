import gzip
import io
import random
import zipfile
from itertools import islice

import openpyxl
import pytest

from warcmill.errors import UsageError
from warcmill.parse.seeds import BadSeed, Seed, read_seeds

A, B = "http://a.test/x", "http://b.test/y"


class Pipe:
    """Cannot seek, and gives its bytes in the pieces that it was handed."""

    def __init__(self, pieces):
        self._pieces = iter(pieces)

    def read(self, size):
        return next(self._pieces, b"")


def read(data, name="seeds"):
    return list(read_seeds(io.BytesIO(data.encode() if isinstance(data, str) else data), name))


def summary(items):
    """A URL for each seed and a line number for each bad one."""
    return [item.url if isinstance(item, Seed) else item.line for item in items]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def zipped(name, data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_list_reads_the_same_however_it_is_saved_and_delivered(encoding, line_end, pack):
    lines = ["#" * 5000, f'"{A}"', "", "  # note", "oops", "\tbücher.test # shop", B]
    data = pack(line_end.join(lines).encode(encoding))
    items = read_seeds(Pipe(data[n : n + 1] for n in range(len(data))), "seeds")
    assert summary(items) == [A, 5, "https://xn--bcher-kva.test/", B]


def test_a_bad_line_has_its_file_line_and_reason():
    assert read(f"ftp://site.test\n{A}") == [
        BadSeed("seeds", 1, "ftp://site.test", "not an http or https URL"),
        Seed(A),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"URL\n{A}\n{B}",
        f"Our seed URLs, March\n,,\nname,Start URL,notes\nx,{A},\n,,\ny,{B}",
        f'sep=;\n"Name";"Website"\n"a; b";"{A}"\nb,c;{B}',
        f"Seed list\nid\tlink\n1\t{A}\n2\t{B}\n",
        f"Logo URL,Referrer,Page address\n{B},{B},{A}\n{A},{A},{B}",
        f"domain,url\na.test,{A}\nb.test,{B}",
        f'notes,url\n"two\n# ""lines""",{A}\nx,{B}',
        f"page.url,page.size\n{A},1\n{B},2",
        f"Source:,{B}/list\nname,url,size\nx,{A},1\ny,{B},2",
        f"url,n\n{A},1\n\ufeffurl,n\n{B},2\n\x1a",
        f"| name | url |\n| x | {A} |\n| y | {B} |",
        f"1,{A}\n2,{B}",
        f"{A},First site\n{B},Second",
        f"{A},\n{B},",
        f'"{A}\n{B}"',
        f"{A}\t12\n{B}\t13",
    ],
)
def test_tables(text):
    assert summary(read(text)) == [A, B]


def test_rows_without_a_url_are_reported():
    assert summary(read(f'name,url\nx,{A}\ny,\nshort\nz,tbd\n"open,{B}\nlast,{A}')) == [A, 3, 4, 5, B, A]


def test_a_header_with_no_known_name_is_reported_and_costs_nothing():
    assert summary(read(f"Name;Ziel\nx;{A}\ny;{B}")) == [1, A, B]


def test_commas_in_a_plain_list_belong_to_the_urls():
    urls = [f"{A},1,2.html", f"{B};v=1,2,3", f"{B}?a=1,b.test"]
    assert summary(read("\n".join(urls))) == urls
    assert summary(read("\n".join(["url", *urls]), "seeds.csv")) == urls
    assert summary(read(f"{A},1\n{B},2")) == [f"{A},1", f"{B},2"]
    assert summary(read(f"{A},1\n{B},2", "seeds.csv")) == [A, B]


def test_a_ranking_of_bare_hosts():
    assert read("1,a.test\n2,b.test") == [Seed("https://a.test/", bare=True), Seed("https://b.test/", bare=True)]


def test_nutch_metadata():
    text = f"{A}\tnutch.score=2.5\tnutch.fetchInterval.fixed=60\tnutch.fetchInterval=9\tnote=a, b=c\tstray\n{B}"
    assert read(text) == [Seed(A, 2.5, 60, True, {"note": "a, b=c"}), Seed(B)]
    assert read(f"url;nutch.score\n{A};2,5") == [Seed(A, 2.5)]
    assert read(f"url,nutch.fetchInterval,x\n{A},60,1\n{B},,2") == [Seed(A, interval=60), Seed(B)]


@pytest.mark.parametrize("field", ["score=nan", "score=-1", "score=1,200", "fetchInterval=0", "fetchInterval=1d"])
def test_a_bad_number_is_reported_and_its_url_kept(field):
    bad, seed = read(f"{A}\tnutch.{field}")
    assert (bad.line, bad.text, seed) == (1, f"nutch.{field}", Seed(A))


def test_an_overlong_line_costs_that_line():
    assert summary(read(f"{A}\n{A}{'x' * 500_000}\n{B}")) == [A, 2, B]


def test_a_list_is_streamed():
    pieces = iter([f"{A}\n".encode() * 500] * 100)
    assert len(list(islice(read_seeds(Pipe(pieces), "seeds"), 1000))) == 1000
    assert len(list(pieces)) > 90


def test_joined_and_twice_compressed_files():
    assert summary(read(gzip.compress(gzip.compress(f"{A}\n".encode()) + gzip.compress(B.encode())))) == [A, B]


def test_workbooks():
    data = workbook(one=[["Sites"], [], ["n", "URL"], [1, A], [2, 3.5]], hidden=[[A]], two=[[B]])
    assert read(data) == [Seed(A), BadSeed("seeds[one]", 5, "3.5", "not a URL or a host name"), Seed(B)]


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\n# nothing\n", b"name,url,nutch.score\n"])
def test_empty_lists(data):
    assert not any(isinstance(item, Seed) for item in read(data))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"%PDF-1.7\n", "a PDF file"),
        (random.Random(1).randbytes(2000), "a binary file"),
        (gzip.compress(A.encode())[:-9], "incomplete gzip"),
        (zipped("seeds.txt", A), "no Excel workbook"),
        (zipped("xl/workbook.xml", "<"), "damaged workbook"),
    ],
    ids=range(5),
)
def test_other_files_are_refused_by_name(data, message):
    with pytest.raises(UsageError, match=f"seeds is .*{message}"):
        read(data)
