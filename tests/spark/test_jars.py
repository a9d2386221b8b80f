"""Spark's resolver fetches a made-up package from mirrors on loopback."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from equitok import EquitokError
from equitok.spark.launch import jars

PACKAGE = "a.b:c:1"
POM = """<project><groupId>a.b</groupId><artifactId>{}</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
NEEDS = "<dependency><groupId>{}</groupId><artifactId>d</artifactId><version>1</version></dependency>"
FILES = {
    "a/b/c/1/c-1.pom": POM.format("c", NEEDS.format("a.b") + NEEDS.format("org.slf4j")),
    "a/b/c/1/c-1.jar": "the package",
    "a/b/d/1/d-1.pom": POM.format("d", ""),
    "a/b/d/1/d-1.jar": "what it needs",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CACHE_HOME", "DEFAULT_ARTIFACT_REPOSITORY", jars.SETTING):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path


@pytest.fixture
def mirror():
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            content = server.files.get(self.path.removeprefix("/repo/"), "").encode()
            refused = (
                server.login and self.headers["Authorization"] != f"Basic {base64.b64encode(server.login).decode()}"
            )
            self.send_response(401 if refused else 200 if content else 404)
            self.send_header("WWW-Authenticate", 'Basic realm="Our mirror"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.login = [], dict(FILES), None
        server.url = f"http://127.0.0.1:{server.server_port}/repo"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def contents(found):
    return [jar.read_text() for jar in found]


def test_jars_come_once_from_the_users_maven_mirror(spark, home, mirror, monkeypatch):
    mirror.login = b"me:word"
    monkeypatch.setenv("SECRET", "word")
    # Maven often keeps a POM without its JAR.
    (home / ".m2/repository/a/b/c/1").mkdir(parents=True)
    (home / ".m2/repository/a/b/c/1/c-1.pom").write_text(FILES["a/b/c/1/c-1.pom"])
    (home / ".m2" / "settings.xml").write_text(
        f"""<settings xmlns="urn:maven"><mirrors>
        <mirror><id>other</id><mirrorOf>*,!central</mirrorOf><url>{mirror.url}/wrong</url></mirror>
        <mirror><id>ours</id><mirrorOf>central</mirrorOf><url>{mirror.url}/</url></mirror></mirrors>
        <servers><server><id>ours</id><username>me</username><password>${{env.SECRET}}</password></server></servers>
        </settings>"""
    )
    found = jars.delta_jars(PACKAGE, spark._jvm, {})
    assert contents(found) == ["the package", "what it needs"]
    assert not [path for path in mirror.requests if "wrong" in path or "slf4j" in path]
    assert jars.delta_jars(PACKAGE, None, {}) == found

    monkeypatch.setenv(jars.SETTING, str((home / ".cache/equitok/jars").rename(home / "copy")))
    assert contents(jars.delta_jars(PACKAGE, None, {})) == ["the package", "what it needs"]


@pytest.mark.parametrize("way", ["variable", "repositories", "ivy"])
def test_sparks_ways_of_naming_a_mirror_are_honoured(spark, home, mirror, monkeypatch, way):
    (home / "ivy.xml").write_text(
        f"""<ivysettings><settings defaultResolver="ours"/>
        <resolvers><ibiblio name="ours" m2compatible="true" root="{mirror.url}"/></resolvers></ivysettings>"""
    )
    monkeypatch.setenv("DEFAULT_ARTIFACT_REPOSITORY", mirror.url if way == "variable" else f"{mirror.url}/empty")
    named = {
        "repositories": {"spark.jars.repositories": mirror.url},
        "ivy": {"spark.jars.ivySettings": f"{home}/ivy.xml"},
    }
    assert contents(jars.delta_jars(PACKAGE, spark._jvm, named.get(way, {}))) == ["the package", "what it needs"]


def test_a_jar_with_the_wrong_checksum_is_not_kept(spark, home, mirror, monkeypatch):
    mirror.files["a/b/d/1/d-1.jar.sha1"] = "0" * 40
    monkeypatch.setenv("DEFAULT_ARTIFACT_REPOSITORY", mirror.url.replace("//", "//me:word@"))
    with pytest.raises(EquitokError, match=f"Cannot fetch {PACKAGE} from {mirror.url}: .*d.jar"):
        jars.delta_jars(PACKAGE, spark._jvm, {})
    assert list(home.rglob("*.jar")) == []


def test_the_setting_names_jars_for_an_offline_cluster(home, monkeypatch):
    monkeypatch.setenv(jars.SETTING, str(home))
    with pytest.raises(EquitokError, match="neither a JAR nor a folder of JARs"):
        jars.delta_jars(PACKAGE, None, {})
    (home / "delta.jar").touch()
    assert jars.delta_jars(PACKAGE, None, {}) == [home / "delta.jar"]
