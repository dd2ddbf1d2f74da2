import pytest

from warcmill.archive.index.surt import surt_key

SESSION = "0123456789abcdef0123456789ABCDEF"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://an.wikipedia.org/wiki/Escopete", "org,wikipedia,an)/wiki/escopete"),
        ("http://www.a.test/", "test,a)/"),
        ("http://www2.a.test/Docs/", "test,a)/docs"),
        ("http://wwwx.a.test/", "test,a,wwwx)/"),
        ("http://a.test:8080/?", "test,a:8080)/"),
        ("http://a.test:443/", "test,a:443)/"),
        ("http://127.0.0.1:81/a", "1,0,0,127:81)/a"),
        ("http://[::1]/a", "::1)/a"),
        ("http://a.test/a//b/?b=2&A=1&a", "test,a)/a/b?a&a=1&b=2"),
        ("http://a.test/?a-b=1&a=2", "test,a)/?a=2&a-b=1"),
        ("http://a.test/%7Ea%2Fb%2520c%C3%A9%", "test,a)/~a/b%20c%c3%a9%25"),
        ("http://a.test/a/%252e%252e/b%0A", "test,a)/b%0a"),
        (f"http://a.test/?PHPSESSID={SESSION}&a=1", "test,a)/?a=1"),
        (f"http://a.test/?sid={SESSION}", "test,a)/"),
        (f"http://a.test/(S({SESSION[:24]}))/page.aspx", "test,a)/page.aspx"),
    ],
)
def test_key(url, key):
    assert surt_key(url) == key
