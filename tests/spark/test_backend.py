import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import equitok
import prose
import runs
from equitok import cli
from equitok.pipeline import tables
from equitok.pipeline.runner import STAGES
from equitok.settings import Settings
from equitok.spark import backend
from equitok.spark.failures import explain
from equitok.storage.folder import open_folder
from equitok.text.batches import WORDS

JOBS = Path(__file__).parents[2] / "jobs"
TABLES = ["lexicon", "preprocessed", "rejected", "survey", "words"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    files = prose.write(tmp_path_factory.mktemp("text"))
    with files["en"].open("ab") as file:
        file.write(b"\nbad \xff byte\n" + b"The same line again.\n" * 500)
    return files


@pytest.fixture(scope="module")
def expected(files, tmp_path_factory):
    run = tmp_path_factory.mktemp("in-process")
    equitok.train(files, out=run, **runs.SMALL_SARF)
    return run


@pytest.fixture(scope="module")
def run(spark, files, tmp_path_factory):
    run = tmp_path_factory.mktemp("on spark") / "o'brien `ሩጫ` 100%"
    equitok.spark.train(spark, files, out=run, partitions=5, **runs.SMALL_SARF)
    return run


def test_spark_writes_the_same_tokenizer_and_accounts_as_in_process(run, expected):
    assert runs.tokenizer_files(run) == runs.tokenizer_files(expected)
    assert runs.manifest(run)["records"] == runs.manifest(expected)["records"]


def test_deltalake_reads_the_three_tables(run, files, tmp_path):
    copy = shutil.copytree(run / "tables", tmp_path / "tables")
    words, preprocessed, rejected = (
        DeltaTable(copy / name).to_pyarrow_dataset().to_table() for name in ("words", "preprocessed", "rejected")
    )
    assert (words.column_names, rejected.column_names) == (["lang", "word", "count"], ["source", "reason", "raw"])
    assert [raw.rstrip() for raw in rejected["raw"].to_pylist()] == [b"bad \xff byte"]
    assert preprocessed.num_rows == sum(counts["kept"] for counts in runs.manifest(run)["records"].values())

    texts = [row["text"] for row in preprocessed.to_pylist() if row["lang"] == "ar"]
    restored = map(equitok.ByteRewriter(run / "morfessor" / "morf_map.json").restore_text, texts)
    assert sorted(restored) == sorted(files["ar"].read_text().splitlines(keepends=True)) != sorted(texts)
    assert sum(len(row["word"]) * row["count"] for row in words.to_pylist() if row["lang"] == "ar") == sum(
        map(len, texts)
    )


def rows(run, name):
    return sorted(map(repr, tables.read(run, name).to_pylist()))


def test_tables_too_large_for_the_driver_come_out_the_same(spark, files, run, tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "SMALL_BYTES", 0)
    equitok.spark.train(spark, files, out=tmp_path, partitions=5, **runs.SMALL_SARF)
    assert runs.tokenizer_files(tmp_path) == runs.tokenizer_files(run)
    copy = shutil.copytree(run, tmp_path / "small")
    assert sorted(path.name for path in (tmp_path / "tables").iterdir()) == TABLES
    assert [name for name in TABLES if rows(tmp_path, name) != rows(copy, name)] == []


def test_a_small_run_takes_six_jobs_and_one_commit_for_each_table(spark, files, tmp_path):
    spark.sparkContext.setJobGroup("counted", "")
    equitok.spark.train(spark, files, out=tmp_path, **runs.SMALL_SARF)
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    # Reading, cutting the sample's last bucket, counting the sample and summing its words, Morfessor, and rewriting.
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("counted")) == 6
    assert sorted(path.parents[1].name for path in tmp_path.glob("tables/*/_delta_log/*.json")) == TABLES


def test_a_table_that_spark_wrote_is_read_and_replaced_and_spark_reads_it_again(spark, tmp_path):
    path, new = str(tmp_path / "tables" / "words"), {"lang": "en", "word": "new", "count": 2}
    spark.sql("SELECT 'en' lang, 'old' word, 1L count").write.format("delta").save(path)
    with open_folder(tmp_path) as folder:
        ours = backend.SparkBackend(spark, folder, Settings())
        assert ours.load("words").collect()["word"].to_pylist() == ["old"]
        ours.save("words", ours.scatter(pa.Table.from_pylist([new], WORDS)))
    assert [row.asDict() for row in spark.read.format("delta").load(path).collect()] == [new]
    assert spark.read.format("delta").option("versionAsOf", 0).load(path).first().word == "old"


_FIRST_ATTEMPTS_FAIL = """
import sys
from pyspark import TaskContext
from equitok.cli import main
from equitok.spark import backend

write_parts = backend.write_parts
def write_then_fail(*arguments):
    written = write_parts(*arguments)
    if (task := TaskContext.get()) and not task.attemptNumber():
        raise OSError("lost")
    return written
backend.write_parts, backend.SMALL_BYTES = write_then_fail, 0
main(sys.argv[1:])
"""


def test_tasks_that_fail_after_writing_leave_no_row_twice(files, run, tmp_path):
    flags = ["train", "--master=local[2,2]", f"--out={tmp_path}", *runs.SMALL_SARF_FLAGS, *runs.lang_flags(files)]
    subprocess.run([sys.executable, "-c", _FIRST_ATTEMPTS_FAIL, *flags, "--until=count"], check=True)
    copy = shutil.copytree(run, tmp_path / "undisturbed")
    assert [name for name in ("lexicon", "preprocessed", "words") if rows(tmp_path, name) != rows(copy, name)] == []


def test_clean_frees_all_tables_but_the_rejected(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    (copy / "tables" / "words" / "mine.txt").write_text("keep")
    assert tables.free(copy) > 0
    assert sorted(path.name for path in (copy / "tables").iterdir()) == ["rejected", "words"]
    assert [path.name for path in (copy / "tables" / "words").iterdir()] == ["mine.txt"]


def test_dataframes_train_into_a_folder_on_another_file_system(spark, tmp_path):
    spark.conf.set("fs.viewfs.mounttable.runs.link./store", tmp_path.as_uri())
    lines = prose.lines("en", 300) * 2
    frame = spark.createDataFrame([(line,) for line in lines], "text string").repartition(3)
    settings = {"recipe": "plain", "vocab_size": 400, "deduplicate": True, "keep_preprocessed": False}
    tokenizer = equitok.spark.train(spark, {"en": frame}, out="viewfs://runs/store/run", **settings)
    first = runs.manifest(tmp_path / "run")["stages"]
    assert tokenizer.encode(lines[0]) == equitok.train({"en": lines}, **settings).encode(lines[0])

    equitok.spark.train(spark, {"en": frame}, out="viewfs://runs/store/run", **settings | {"vocab_size": 350})
    assert equitok.Tokenizer.load(tmp_path / "run").vocab_size == 350
    assert runs.manifest(tmp_path / "run")["stages"]["count"] == first["count"]
    assert DeltaTable(tmp_path / "run" / "tables" / "words").to_pyarrow_dataset().to_table().num_rows > 100


def test_tables_on_another_file_system_come_out_the_same(spark, files, run, tmp_path):
    spark.conf.set("fs.viewfs.mounttable.tables.link./store", tmp_path.as_uri())
    equitok.spark.train(spark, files, out="viewfs://tables/store/run", partitions=5, **runs.SMALL_SARF)
    copy = shutil.copytree(run, tmp_path / "local")
    assert sorted(path.name for path in (tmp_path / "run" / "tables").iterdir()) == TABLES
    assert [name for name in TABLES if rows(tmp_path / "run", name) != rows(copy, name)] == []


def test_word_counts_keep_their_weights_though_preprocessed_has_each_word_once(spark, tmp_path):
    corpora, settings = {"am": {"ሰላም": 2, "ዓለም": 900}}, {"recipe": "amharic", "num_merges": 3}
    equitok.spark.train(spark, corpora, out=tmp_path / "spark", **settings)
    equitok.train(corpora, out=tmp_path / "here", **settings)
    assert runs.tokenizer_files(tmp_path / "spark") == runs.tokenizer_files(tmp_path / "here")
    assert sorted(tables.read(tmp_path / "spark", "words")["count"].to_pylist()) == [2, 900]


def wait_for(line_start, process):
    seen = []
    for line in process.stderr:
        seen.append(line)
        if line.startswith(line_start):
            return
    pytest.fail("".join(seen))


def assert_all_end(processes):
    deadline = time.monotonic() + 60
    while alive := [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]:
        assert time.monotonic() < deadline, alive
        time.sleep(0.2)


@pytest.mark.spark
def test_ctrl_c_stops_spark_and_spark_submit_then_finishes_the_run(files, expected, tmp_path):
    flags = [*runs.SMALL_SARF_FLAGS, *runs.lang_flags(files), f"--out={tmp_path}"]
    # A test runner in the background ignores SIGINT, and its children would too.
    foreground = {"process_group": 0, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(runs.command("train", *flags), stderr=subprocess.PIPE, text=True, **foreground) as process:
        wait_for("lexicon: started", process)
        family = psutil.Process(process.pid).children(recursive=True)
        listening = [c.laddr.ip for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()
    assert listening
    assert set(listening) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert process.returncode == 130
    assert "Traceback" not in rest, rest
    assert "\tat " not in rest, rest
    assert_all_end(family)

    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    submit = [programs / "spark-submit", JOBS / "train.py", *flags]
    result = subprocess.run(
        submit, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert result.returncode == 0, result.stdout
    assert "sample: already done" in result.stdout
    assert runs.tokenizer_files(tmp_path) == runs.tokenizer_files(expected)


def test_a_stage_has_a_job_that_stops_after_it(files, tmp_path, monkeypatch):
    def run_job(name):
        with pytest.raises(SystemExit) as ending:
            runpy.run_path(JOBS / f"{name}.py")
        assert ending.value.code == 0

    flags = [
        "--in-process",
        *runs.SMALL_SARF_FLAGS,
        "--phrases=20",
        "--set=mined_phrases=20",
        *runs.lang_flags(files),
        f"--out={tmp_path}",
    ]
    monkeypatch.setattr(sys, "argv", ["job", *flags])
    # The real `main` would change this process's logging and signals.
    monkeypatch.setattr(cli, "main", lambda arguments: cli.equitok.main(arguments))
    names = list(STAGES)
    for count, name in enumerate(names, 1):
        run_job(name)
        assert list(runs.manifest(tmp_path)["stages"]) == names[:count]
        assert (tmp_path / "tokenizer").exists() == (count > names.index("assemble"))


@pytest.mark.parametrize(
    ("trace", "line"),
    [
        (
            "Traceback:\n  File x\nequitok.core.errors.EquitokError: a.gz is cut short.\n\tat org.apache",
            "a.gz is cut short.",
        ),
        (
            "o1.save\n: org.X: aborted\nCaused by: java.io.IOException: No space left on device",
            "The disk is full at --out",
        ),
        ("Traceback:\nOSError: [Errno 28] No space left on device: '/a b/c.bin'", "The disk is full at /a b/c.bin. "),
        ("java.io.FileNotFoundException: /s/f.data (No space left on device)", "The disk is full at /s/f.data. "),
        (
            "Task failed while writing rows to file:/run/t. SQLSTATE\nFile too large",
            "A file outgrew its size limit at file:/run/t. ",
        ),
        (
            "o1.save\n: org.SparkException: aborted\nCaused by: java.io.IOException: denied\n\tat x",
            "Spark failed: denied",
        ),
    ],
)
def test_a_trace_from_spark_becomes_its_cause(trace, line):
    assert explain(trace).startswith(line)
