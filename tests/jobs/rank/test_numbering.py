import pyarrow as pa

from warcmill.jobs.rank.numbering import domains_of, hosts_of


def test_the_reversed_names_of_hosts_and_domains():
    first = ["https://www.b.co.uk/x", "http://192.0.2.1:81/", "http://[2001:db8::1]:81/a:b"]
    hosts = hosts_of(pa.chunked_array([first, [], ["http://www.b.co.uk:81/", "http://1.b.co.uk/"]]))
    assert hosts.to_pylist() == ["uk.co.b.www", "192.0.2.1", "[2001:db8::1]", "uk.co.b.www", "uk.co.b.1"]
    domains = domains_of(pa.chunked_array([hosts]))
    assert domains.to_pylist() == ["uk.co.b", "192.0.2.1", "[2001:db8::1]", "uk.co.b", "uk.co.b"]
