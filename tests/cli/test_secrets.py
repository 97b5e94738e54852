"""Server URLs are read as their libraries read them, and no secret is shown."""

import pytest
from helpers import run_cli
from psycopg2.extensions import parse_dsn

import kavosh
from kavosh.common.locations import Kind
from kavosh.common.servers import Server
from kavosh.secrecy import shown


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://db/shop?user=ann@corp.example",
        "postgresql://db:5433/shop?password=p@ss&sslpassword=key&sslmode=require",
        "postgresql://ann:p%2Fw@one:5432,two:5433/shop?target_session_attrs=read-write",
        "postgresql://one,two/my%20shop?options=-c%20statement_timeout%3D0",
        "postgresql://[::1]:5432/shop?user=ann@corp.example",
        "postgresql:///shop?host=/var/run/postgresql",
        "postgres://",
    ],
)
def test_postgresql_urls_mean_what_they_mean_to_libpq(url):
    server = Server.parse(url, Kind.POSTGRES)
    assert parse_dsn(server.address) | server.secrets == parse_dsn(url)
    assert not [secret for secret in server.secrets.values() if secret in f"{server} {server!r}"]


@pytest.mark.parametrize(
    ("url", "address", "name"),
    [
        ("redis://cache/3/shop", "redis://cache/3", "shop"),
        ("redis://cache/shop?db=3", "redis://cache/3", "shop"),
        ("redis://cache/3/2024/shop?db=3", "redis://cache/3", "2024/shop"),
        ("redis://me:p@ss@{host}:7000", "redis://me@{host}:7000/0", ""),
        ("rediss://cache/0?ssl_password=x&ssl_ca_certs=ca.pem", "rediss://cache/0?ssl_ca_certs=ca.pem", ""),
    ],
)
def test_redis_urls_lose_only_their_name_and_secrets(url, address, name):
    server = Server.parse(url, Kind.REDIS)
    assert (server.address, server.name) == (address, name)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://127.0.0.1:1/0/shop?db=3", "names 0 and 3"),
        ("redis://127.0.0.1:1/0/shop?ssl_ca_certs=ca.pem", "TLS needs rediss://"),
        ("redis://127.0.0.1:1/0/shop?colour=red", "colour"),
    ],
)
def test_a_parameter_that_cannot_be_obeyed_is_refused(url, message):
    with pytest.raises(kavosh.OptionError, match=message):
        kavosh.load(url)


# Nothing listens on port 1.
SECRET_URLS = [
    "postgresql+psycopg2://u:SECRET@127.0.0.1:1/shop",
    "postgresql://u@127.0.0.1:1/shop?sslpassword=SECRET",
    "postgresql://u:a@SECRET@127.0.0.1:1/shop",
    "postgresql://u:1/SECRET@127.0.0.1:1/shop",
    "postgresql://u:SECRET%zz@127.0.0.1:1/shop",
    "postgresql://u:my SECRET@127.0.0.1:1/shop",
    "redis://u:SECRET#1@127.0.0.1:1/0/shop",
    "redis://u:SECRET?1@127.0.0.1:1/0/shop",
    "rediss://127.0.0.1:1/0/shop?ssl_password=SECRET",
    "mysql://u:SECRET@127.0.0.1:1/shop",
    "hdfs://127.0.0.1:1/sales?token=SECRET",
]


@pytest.mark.parametrize("url", SECRET_URLS)
def test_no_message_shows_a_secret(url, tmp_path, capsys):
    from kavosh.cli.process import run

    (till := tmp_path / "till.csv").write_text("a,b\nc\n")
    for arguments in (
        ["rules", url, "--table=sales"],
        ["rules", url, "--runner=inline"],
        ["rules", till, "-o", url],
        ["rules", till, "-o", url, "--runner=hadoop"],
        ["rules", till, f"--mapper-store={url}"],
        ["rules", till, "--reducer-store", url],
        ["rules", till, "--top", url],
        ["recommend", till, "--rules", url],
        ["environment", url],
    ):
        assert run([*map(str, arguments), *["--debug"] * (arguments[0] != "environment")]) in (1, 2)
        assert "SECRET" not in "".join(capsys.readouterr()), arguments
    for call in (kavosh.load, kavosh.read):
        with pytest.raises(kavosh.KavoshError) as raised:
            call(url)
        assert "SECRET" not in f"{raised.value} {raised.value!r}"


def test_nor_does_a_connection_string_that_is_taken_for_a_file():
    assert "SECRET" not in run_cli("rules", "host=db password=SECRET").stderr


@pytest.mark.parametrize(
    "harmless", ["postgresql://db:5432/shop?user=ann@corp", "hdfs://head:8020/sales", "has_password=yes", "a:b@c"]
)
def test_what_is_no_secret_is_left_alone(harmless):
    assert shown(harmless) == harmless
