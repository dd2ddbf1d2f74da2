"""Archives as other tools write them, made with warcio's writer."""

import gzip
import io
import zipfile

import zstandard
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

HTML = [("Content-Type", "text/html")]


def page(title, *hrefs):
    links = "".join(f'<a href="{href}">{href}</a> ' for href in hrefs)
    return (
        f"<title>{title}</title><p>{f'{title} is what this page has to tell its readers about. ' * 6}{links}".encode()
    )


def record(url, body=b"", status="200 OK", headers=HTML, kind="response", date="2020-05-06T07:08:09Z", **warc_headers):
    writer = WARCWriter(out := io.BytesIO(), gzip=False)
    http = StatusAndHeaders(status, list(headers), "" if kind == "request" else "HTTP/1.1", kind == "request")
    fields = {"WARC-Date": date} | {f"WARC-{name.replace('_', '-')}": value for name, value in warc_headers.items()}
    options = {"warc_content_type": headers[0][1]} if kind in ("resource", "metadata") else {"http_headers": http}
    writer.write_record(
        writer.create_warc_record(url, kind, io.BytesIO(body), len(body), warc_headers_dict=fields, **options)
    )
    return out.getvalue()


def members(records):
    return b"".join(map(gzip.compress, records))


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def with_dictionary(records):
    """As the Internet Archive's .warc.zst, whose first frame holds a compressed dictionary."""
    samples = [record(f"http://a.test/{number}", page(f"Page {number}")) for number in range(100)]
    dictionary = zstandard.train_dictionary(2000, samples)
    packed, compressor = zstandard.compress(dictionary.as_bytes()), zstandard.ZstdCompressor(dict_data=dictionary)
    return (
        b"\x5d\x2a\x4d\x18" + len(packed).to_bytes(4, "little") + packed + b"".join(map(compressor.compress, records))
    )


CONTAINERS = {
    "plain": b"".join,
    "gzip": members,
    "gzipped whole": lambda records: gzip.compress(b"".join(records)),
    "gzipped in blocks": lambda records: members(b"".join(records)[at : at + 99] for at in range(0, 99_000, 99)),
    "no blank lines": lambda records: members(one[:-4] for one in records),
    "padded": lambda records: members(records) + bytes(100),
    "zstd": lambda records: b"".join(map(zstandard.compress, records)),
    "zstd with a dictionary": with_dictionary,
    "wacz": lambda records: zipped({"archive/data.warc.gz": members(records), "datapackage.json": "{}"}),
    "wacz of wacz": lambda records: zipped({"a.wacz": zipped({"archive/data.warc": b"".join(records)})}),
}
