"""What the driver may hold follows its JVM's heap and, on YARN, its container."""

import psutil
import pytest

from equitok.spark import capacity


def test_no_more_than_half_the_heap_is_collected(spark):
    assert capacity.result_limit(spark) == spark._jvm.java.lang.Runtime.getRuntime().maxMemory() // 2


@pytest.mark.parametrize(
    ("settings", "megabytes"),
    [
        ({"spark.driver.memoryOverhead": "9000"}, 9000),
        ({"spark.driver.memoryOverhead": "9g"}, 9216),
        ({"spark.driver.memory": "40g", "spark.driver.memoryOverheadFactor": "0.25"}, 10240),
        ({"spark.driver.memory": "1g"}, 384),
    ],
)
def test_python_on_yarn_lives_in_the_containers_overhead(spark, monkeypatch, settings, megabytes):
    conf = spark.sparkContext._jsc.sc().conf()
    before = {key: conf.get(key, None) for key in ["spark.submit.deployMode", *settings]}
    monkeypatch.setattr(spark.sparkContext, "master", "yarn")
    monkeypatch.setattr(capacity, "free_memory", lambda: 1 << 50)
    try:
        for key, value in (settings | {"spark.submit.deployMode": "cluster"}).items():
            conf.set(key, value)
        expected = max(0, (megabytes << 20) - psutil.Process().memory_info().rss)
        assert capacity.driver_memory(spark) == pytest.approx(expected, abs=20 << 20)
    finally:
        for key, value in before.items():
            conf.remove(key) if value is None else conf.set(key, value)
