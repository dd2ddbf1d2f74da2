import pyarrow as pa

from warcmill.jobs.rank.numbering import by_domain, by_host, hosts_of


def vertices(*urls):
    return pa.table({"url": pa.chunked_array([[url] for url in urls], pa.string())})


def test_hosts_and_domains_across_partitions_of_which_one_is_empty():
    first = vertices("https://www.b.co.uk/x", "http://192.0.2.1:81/", "http://[2001:db8::1]:81/a:b")
    hosts = by_host(list(map(hosts_of, [first, vertices(), vertices("http://www.b.co.uk:81/", "http://1.b.co.uk/")])))
    assert hosts.names.to_pylist() == ["192.0.2.1", "[2001:db8::1]", "uk.co.b.1", "uk.co.b.www"]
    assert hosts.of_member.tolist() == [3, 0, 1, 3, 2]
    domains = by_domain(hosts.names)
    assert domains.names.to_pylist() == ["192.0.2.1", "[2001:db8::1]", "uk.co.b"]
    assert domains.of_member.tolist() == [0, 1, 2, 2]
