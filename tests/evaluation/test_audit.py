"""`equitok audit`: against a slow twin, on gpt2, and on planted faults."""

import json
import random
import re
import tomllib
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
import tokenizers
from click.testing import CliRunner

import equitok
import prose
import specimens
from equitok.backend.local import LocalBackend
from equitok.cli.audit import command
from equitok.commands.audit import audit
from equitok.evaluation import Subject
from equitok.evaluation.audit import OnePartition, count_usage, evidence, find, personal
from equitok.evaluation.audit.display import setting
from equitok.evaluation.audit.reachability import unreachable
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.settings import recipes
from equitok.text.splitter import SplitRule

FOOTER = "Copyright AcmeNewsNetworkOnline"
CONTACTS = ("jqxsmith@vxmailbox.org", "sk-live-4qC39HqLzjWDkrjtT1zdp7dc", "+1 5550143927")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A corpus with a footer, a word that one page repeats, and contacts; and the run that it trains."""
    chance, folder = random.Random(0), tmp_path_factory.mktemp("planted")
    documents = ["\n".join(prose.lines("en", 3, seed)) for seed in range(400)]
    for index in range(0, 400, 3):
        documents[index] += f"\n{FOOTER}"
    for index, contact in enumerate(CONTACTS * 40):
        documents[index] = f"{prose.lines('en', 1, -index)[0]} {contact} {chance.random()}\n{documents[index]}"
    documents.append(" Zyzzyva" * 300)
    corpus = folder / "en.jsonl"
    corpus.write_text("".join(json.dumps({"text": document}) + "\n" for document in documents))
    equitok.train({"en": corpus}, "plain", folder / "run", vocab_size=900, digits="runs")
    return folder / "run", corpus


def texts_of(run, ids):
    tokenizer = equitok.Tokenizer.load(run)
    return {tokenizer.decode([token]) for token in ids}


def test_planted_faults_are_found_and_ordinary_words_are_not(planted):
    run, corpus = planted
    found = {kind: texts_of(run, ids) for kind, ids in audit(run, {"en": corpus})["findings"].items()}
    assert {" AcmeNewsNetworkOnline", "Copyright", " Zyzzyva"} == found["concentrated"] - {"\n"}
    assert {" jqxsmith", "@vxmailbox", "HqLzjWDkrjtT", " 5550143927"} <= found["personal"]
    assert not found["personal"] & {" work", " Zyzzyva", "Copyright", " play"}
    assert any(" AcmeNewsNetworkOnline".startswith(text) for text in found["unused"] if len(text) > 3)


def test_the_readable_form_has_examples_and_a_setting_that_matches_the_tokens_shown(planted):
    run, corpus = planted
    done = CliRunner().invoke(command, [str(run), f"--text=en={corpus}", "--in-process"])
    assert done.exit_code == 0, done.output
    assert f"134 uses, 100% of its uses in one repeated line\n{'':11}as in '{FOOTER}'" in done.stdout
    assert "' Zyzzyva': 300 uses, 100% of its uses in 5 documents or fewer" in done.stdout
    assert re.search(r"'@vxmailbox'.*\n +as in .*\w\. \[hidden\]", done.stdout)
    assert not any(contact in done.stdout for contact in CONTACTS)

    patterns = tomllib.loads(done.stdout.splitlines()[-1])["forbidden_tokens"]
    matched = {text for text in texts_of(run, range(900)) if any(re.search(each, text) for each in patterns)}
    assert {" AcmeNewsNetworkOnline", " Zyzzyva", "@vxmailbox"} <= matched
    assert all(repr(text) in done.stdout for text in matched)


def test_training_with_the_setting_removes_the_tokens_shown(planted, tmp_path):
    run, corpus = planted
    before = equitok.audit(run, {"en": corpus})
    settings = recipes.parse_assignments([setting(before)])
    equitok.train({"en": corpus}, "plain", tmp_path, vocab_size=900, digits="runs", **settings)
    shown = {entry["token"] for kind in ("concentrated", "personal") for entry in before["worst"][kind]} - {"\n"}
    assert " AcmeNewsNetworkOnline" in shown
    assert not shown & texts_of(tmp_path, range(equitok.Tokenizer.load(tmp_path).vocab_size))


def test_a_runs_report_has_the_audit_of_its_excerpt(planted):
    run, _ = planted
    report = json.loads((run / "report/report.json").read_bytes())
    assert " AcmeNewsNetworkOnline" in texts_of(run, report["audit"]["findings"]["concentrated"])
    assert "in one repeated line" in (run / "report/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("quote", [False, True])
def test_a_runs_report_spells_no_address_or_key(planted, tmp_path, quote):
    equitok.train({"en": planted[1]}, "plain", tmp_path, vocab_size=900, digits="runs", quote_corpus=quote)
    audited = json.loads((tmp_path / "report/report.json").read_bytes())["audit"]
    assert {entry["token"] for entry in audited["worst"]["personal"]} == {"[hidden]"}
    assert (FOOTER in json.dumps(audited)) == quote
    assert not re.search("jqxsmith|vxmailbox|HqLzj|5550143927", json.dumps(audited))


@pytest.mark.parametrize(
    "secret",
    [
        *CONTACTS,
        "арам@почта.рф",
        "password: hunter2",
        "4111 1111 1111 1111",
        "10.20.30.140",
        "10.0.0.5",
        "2001:db8::8a2e:370:7334",
        "someone%40example.org",
        'password  = "two!x"',
        "glpat-xKqTbWmZrLpNvYcHdJsF",
        "٠٥٥١٢٣٤٥٦٧",
        "dGhpcyBpcyBub3QgYSByZWFsIGtleQ==",
    ],
)
def test_an_example_hides_a_secret_even_where_the_quote_ends_inside_it(secret):
    for gap in range(20, 50):
        line = pa.scalar(f"{secret} {'.' * gap} Footer {'.' * gap} {secret}")
        quote = evidence._around(b" Footer", line)
        assert set(quote.replace("[hidden]", "").replace("Footer", "")) <= set(". …")


def test_unused_tokens_are_those_in_no_shard(tmp_path):
    (tmp_path / "am.txt").write_text("".join(line[:-1] + "።\n" for line in prose.lines("am", 300)), encoding="utf-8")
    chat = [{"role": "user", "content": "ቤት"}, {"role": "assistant", "content": "ልጅ <|eos|>"}]
    (tmp_path / "chats.jsonl").write_text(json.dumps({"messages": chat}) + "\n")
    tokenizer = equitok.train({"am": tmp_path / "am.txt"}, vocab_size=400)
    ordinary = set(range(400)) - set(tokenizer.special_tokens.values())
    for name in ("am.txt", "chats.jsonl"):
        out = tmp_path / f"shards of {name}"
        manifest = equitok.tokenize(tokenizer, {"am": tmp_path / name}, out, form="megatron")
        written = {int(id_) for file in out.glob("*.bin") for id_ in np.fromfile(file, manifest["id_type"])}
        assert set(audit(tokenizer, {"am": tmp_path / name})["findings"]["unused"]) == ordinary - written


@pytest.mark.parametrize("rows", [1, 20, 37])
def test_word_counts_that_could_overflow_are_refused(planted, tmp_path, rows):
    (tmp_path / "words.counts").write_text("999999999999999999 work\n" * rows)
    with pytest.raises(equitok.EquitokError, match="word counts add up"):
        audit(planted[0], {"en": tmp_path / "words.counts"})


def test_a_runs_report_sees_the_copies_of_a_document_in_its_excerpt(tmp_path):
    equitok.train({"en": [*prose.lines("en", 100), *[FOOTER] * 60]}, "plain", tmp_path, vocab_size=400)
    found = json.loads((tmp_path / "report/report.json").read_bytes())["audit"]["findings"]
    assert " AcmeNewsNetworkOnline" in texts_of(tmp_path, found["concentrated"])


def twin(tokenizer, documents):
    by_document, by_line = defaultdict(list), defaultdict(Counter)
    for document in documents:
        for token, count in Counter(tokenizer.encode(document)).items():
            by_document[token].append(count)
        for line in filter(str.strip, re.findall(".*\n", document)):
            for token in tokenizer.encode(line):
                by_line[token][line] += 1
    concentrated = []
    for token, counts in sorted(by_document.items()):
        lines, uses = by_line[token], sum(counts)
        in_few = 2 * sum(sorted(counts)[-5:]) > uses
        in_one_line = 2 * max(lines.values(), default=0) > max(uses, lines.total())
        if uses >= 50 and (in_few or in_one_line):
            concentrated.append(token)
    unused = set(range(tokenizer.vocab_size)) - by_document.keys() - set(tokenizer.special_tokens.values())
    return {"concentrated": concentrated, "unused": sorted(unused)}


def near_the_thresholds(seed):
    """Documents in which many words owe about half of their uses to a few documents, or to one line."""
    chance = random.Random(seed)
    words = sorted(set(" ".join(prose.lines("hy", 30) + prose.lines("lg", 30)).split()))
    documents = []
    for word in chance.sample(words, 12):
        scattered = chance.randint(24, 32)
        documents += [f"{line} {word}\n" for line in prose.lines("en", scattered, chance.random())]
        most = scattered + chance.randint(-1, 2)
        if chance.random() < 0.5:
            documents += [chance.choice(["", f"{index}\n\n"]) + f"- {word}\n" for index in range(most)]
        else:
            documents += [
                f"{index}" + f" {word}" * len(part) + "\n" for index, part in enumerate(np.array_split(range(most), 5))
            ]
    chance.shuffle(documents)
    return documents


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["plain", "codes", "gpt2", "armenian", "longest"])))
def test_findings_equal_the_twins_for_any_partitioning(tmp_path, seed, kind):
    tokenizer, documents = specimens.tokenizer(kind), near_the_thresholds(seed)
    subject, backend = Subject.of(tokenizer), LocalBackend(tmp_path, recipes.load("plain", {}))
    audits = []
    for threads, batches, copies in [(1, 1, Counter(documents).items()), (7, 60, [(text, 1) for text in documents])]:
        rows = [{"lang": "x", "text": text, "weight": count, "is_word": False} for text, count in copies]
        backend.threads = threads
        records = backend.scatter(pa.Table.from_pylist(rows), batches)
        audits.append(find(subject, records, count_usage(records, tokenizer)))
    whole = OnePartition(records.collect())
    assert find(subject, whole, count_usage(whole, tokenizer)) == audits[1]
    expected = twin(tokenizer, documents)
    assert expected["concentrated"]
    assert {kind: audits[0]["findings"][kind] for kind in expected} == expected
    assert audits[0] | {"documents": len(documents)} == audits[1]


def test_spark_gives_the_same_audit(spark, planted):
    run, corpus = planted
    assert audit(run, {"en": corpus}, in_process=False, partitions=3) == audit(run, {"en": corpus})


def test_gpt2s_never_trained_tokens_are_found(corpora):
    text = corpora / "parallel/dev.en.txt.gz"
    found = audit("gpt2", {"en": text})["findings"]
    stock = tokenizers.Tokenizer.from_pretrained("openai-community/gpt2")
    assert found["unreachable"] == [124, 125, *range(177, 188)]  # C0, C1 and F5 to FF, which UTF-8 never uses
    lines = equitok.evaluation.Text.read(text).lines
    used = {token for encoding in stock.encode_batch(lines) for token in encoding.ids}
    assert set(found["unused"]) == set(range(50256)) - used
    assert stock.token_to_id("ĠSolidGoldMagikarp") in found["unused"]
    assert stock.token_to_id("ĸļå£«") in found["broken_characters"]
    assert (len(found["broken_characters"]), found["personal"], found["concentrated"]) == (8, [], [])


def test_a_token_is_unreachable_only_if_no_context_yields_it():
    vocabulary = Vocabulary()

    def merge(left, right):
        return vocabulary.merge(vocabulary.ids[left], vocabulary.ids[right])

    merge(b"a", b"b"), merge(b"b", b"c")
    preempted = merge(b"a", b"bc")  # "ab" is merged first
    across_words = merge(b"x", b" ")
    merge(b" ", b"\xe1")
    stranded = merge(b"\xe1", b"\x88")  # each of its characters is a token, and after a space it never forms
    vocabulary.add_atoms(map(chr, range(0x1200, 0x1240)))
    merge(b"\xe1", b"\x89")  # all but one of its characters are tokens
    vocabulary.add_atoms(map(chr, range(0x1240, 0x127F)))
    merge(b"\x88", b"\xb0")  # only after a space, which takes the first byte
    broken = merge(b"\xa9", b"\xc3")
    invalid = merge(b"\xc3", b"a")
    subject = Subject.of(equitok.Tokenizer.from_definition(Definition(Scheme(SplitRule()), vocabulary)))

    found = np.flatnonzero(unreachable(subject, np.zeros(subject.vocab_size, bool)))
    assert found[found >= 256].tolist() == [preempted, across_words, stranded, invalid]
    assert audit(subject.tokenizer, {"fr": ["été"]})["findings"]["broken_characters"] == [broken]


@pytest.mark.parametrize(
    "token",
    [
        "doe@acme",
        "@acme.com",
        "@gmail",
        " 555-0143",
        "+14155550",
        " 5550143927",
        "AKIAIOSF",
        "a3f9c27be41d",
        "HqLzjWDkrTxQ",
    ],
)
def test_a_token_can_look_personal_by_its_spelling(token):
    assert personal.look_personal(pa.array([token.encode()])).all()


def test_ordinary_tokens_and_text_do_not_look_personal():
    ordinary = ["@Override", " 1990-1995", "1000000", "123456789", "utf8", "sha256", " getElementById", "x86_64", "@"]
    assert not personal.look_personal(pa.array([token.encode() for token in ordinary])).any()
    texts = [" ".join(ordinary) + " AbstractSingletonProxyFactory 12.05.2021 3.14159265", "é (415) 555-0143, a@b.co é"]
    spans, rows = personal.personal_spans(pa.array(texts))
    assert (spans.to_pylist(), rows.tolist()) == ([" (415) 555-0143", " a@b.co"], [1, 1])


def test_a_word_list_has_uses_but_no_documents(planted, tmp_path):
    run, _ = planted
    (tmp_path / "words.tsv").write_text("word\tcount\nZyzzyva\t900\nwork\t800\n")
    found = audit(run, {"en": tmp_path / "words.tsv"})
    assert found["tokens"] >= 1700
    assert found["findings"]["concentrated"] == []


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (b"\n\n", {}, "empty|no text"),
        (b"fine\n" * 5 + b"b\xffd\n", {}, "1 of 6 records in en were rejected, as at .*UTF-8"),
        (b"fine\n", {"vocab_size": 5}, "audit has no setting 'vocab_size'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(planted, tmp_path, content, settings, message):
    (tmp_path / "en.txt").write_bytes(content)
    with pytest.raises(equitok.EquitokError, match=message):
        audit(planted[0], {"en": tmp_path / "en.txt"}, **settings)


def test_read_limit_audits_a_part_and_says_what_it_left(planted, tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.txt").write_text("working day\n" * 100)
    found = audit(planted[0], {"en": tmp_path}, read_limit=6000, seed=1)
    assert (found["documents"], found["not_read"]["en"]["bytes_not_read"]) == (500, 18_000)


def test_a_runs_report_spells_no_phrase_of_the_corpus(tmp_path):
    lines = [*prose.lines("en", 100), *["Secret footer of the harbour clinic"] * 200]
    tokenizer = equitok.train({"en": lines}, "plain", tmp_path, vocab_size=500, phrases=3)
    worst = json.loads((tmp_path / "report/report.json").read_bytes())["audit"]["worst"]
    entries = [entry for kind in worst.values() for entry in kind]
    phrases = [entry for entry in entries if len(tokenizer.token_bytes(entry["id"]).split()) > 1]
    assert {entry["token"] for entry in phrases} == {"[hidden]"}


def test_a_runs_audit_counts_dev_text_beside_test_text(tmp_path):
    def documents(**settings):
        equitok.train({"en": prose.lines("en", 50)}, "plain", tmp_path / "run", num_merges=20, test=test, **settings)
        return json.loads((tmp_path / "run/report/report.json").read_bytes())["audit"]["documents"]

    test, dev = prose.write(tmp_path / "test", ["en"], 5), prose.write(tmp_path / "dev", ["en"], 7)
    assert documents(dev=dev) == documents() + 7
