"""What Hadoop's S3 connector is told of the environment. No request is made."""

from types import SimpleNamespace

import pytest

from equitok.spark.launch import s3

OWN = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("configured", "expected"),
    [(None, OWN), ("s3.amazonaws.com", OWN), ("http://127.0.0.1:2", "http://127.0.0.1:2")],
    ids=["none", "the default of Spark 3.5", "the user's"],
)
def test_the_environments_endpoint_is_used_unless_the_user_gave_hadoop_one(spark, monkeypatch, configured, expected):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", OWN)
    monkeypatch.setattr(s3, "has_class", lambda *_: True)
    hadoop = spark._jvm.org.apache.hadoop.conf.Configuration()
    if configured:
        hadoop.set("fs.s3a.endpoint", configured)
    context = SimpleNamespace(_jvm=spark._jvm, _jsc=SimpleNamespace(hadoopConfiguration=lambda: hadoop))
    s3.add_s3(context, {}, ["bucket"], only_needed=True)
    assert hadoop.get("fs.s3a.endpoint") == expected
    assert (hadoop.get("fs.s3a.path.style.access") == "true") == (expected == OWN)
