from tests.support.reporting import json_of, warcmill


def test_an_opt_out_covers_subdomains_until_it_is_removed(crawled, copy):
    def obstacles():
        report = json_of("explain", crawled.web.url("nowhere.shop.test"), "--dir", copy)
        return [one["kind"] for one in report["obstacles"]]

    assert json_of("optout", "add", "HTTPS://Shop.test/a", "--note", "by mail", "--dir", copy)["added"] == ["shop.test"]
    assert json_of("optout", "add", "shop.test", "--dir", copy)["already"] == ["shop.test"]
    assert "by mail" in warcmill("optout", "list", "--dir", copy).out
    assert "opted_out" in obstacles()
    assert json_of("stats", "--dir", copy)["standings"]["opted_out"] == 11
    assert "The opt-out of shop.test covers it" in warcmill("optout", "remove", "nowhere.shop.test", "--dir", copy).err
    assert warcmill("optout", "remove", "shop.test", "--dir", copy).status == 0
    assert "opted_out" not in obstacles()


def test_a_file_is_taken_whole_or_not_at_all(copy, tmp_path):
    file = tmp_path / "hosts.txt"
    file.write_text("a.test\nnot a host\n")
    assert "hosts.txt:2" in warcmill("optout", "add", file, "--dir", copy).err
    assert warcmill("optout", "add", "misspelt.txt", "--dir", copy).status == 2
    assert json_of("optout", "list", "--dir", copy) == []
    file.write_text('# asked\r\n*.a.test\r\n\r\n"bücher.test" # by phone\r\n', encoding="utf-16")
    assert json_of("optout", "add", file, "--dir", copy)["added"] == ["a.test", "xn--bcher-kva.test"]
