"""Evidence recall on LoCoMo (github.com/snap-research/locomo), whose data `--locomo` names.

A question's recall is the share of its evidence among the first ten hits. The ranking was tuned on
the first five conversations, so only the other five are measured.
"""

import json
import re
import shelve
import statistics
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.bench import Bench
from eventstore import Add, Store

MODEL = "Xenova/all-MiniLM-L6-v2"  # The ONNX copy of sentence-transformers' model.
VECTORS = Path.home() / ".cache/eventstore-benchmarks/vectors"  # So that each is embedded once.
HITS = 10
TUNED_ON = 5

_UTTERANCE_ID = re.compile(r"D:?(\d+):0*(\d+)")  # A few labels have a typing error, or several ids.


class Conversation(NamedTuple):
    sessions: list[dict[str, str]]  # Each utterance's text, by its id.
    questions: list[tuple[str, set[str]]]  # With the ids of their evidence.


def _conversations(path: Path) -> Iterator[Conversation]:
    """Reads `locomo10.json`, or the older `locomo10.zip`."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if name.endswith(".json"))
            samples = [json.loads(archive.read(name)) for name in names]
    else:
        samples = json.loads(path.read_bytes())
    for sample in samples:
        sessions = [
            {each["dia_id"]: f"{each['speaker']}: {each['text']}" for each in utterances}
            for name, utterances in sample.get("conversation", sample).items()
            if re.fullmatch(r"session_\d+", name)
        ]
        known = set().union(*sessions)
        questions = []
        for asked in sample["qa"]:
            labels = _UTTERANCE_ID.findall(" ".join(asked["evidence"]))
            evidence = known & {f"D{session}:{number}" for session, number in labels}
            if evidence and asked["category"] <= 4:
                questions.append((asked["question"], evidence))
        yield Conversation(sessions, questions)


@cache
def _model() -> Callable[[str], list[float]]:
    import numpy
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

    settings = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    settings.padding, settings.truncation = None, Truncation(max_length=256)
    tokenizer = settings.compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def embed(text: str) -> list[float]:
        ids = numpy.array([tokenizer.encode(text).ids])
        inputs = {"attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        return session.run(None, {"input_ids": ids, **inputs})[0][0].mean(axis=0).tolist()

    return embed


def _embed(vectors: shelve.Shelf[list[float]], texts: list[str]) -> list[list[float]]:
    vectors.update((text, _model()(text)) for text in texts if text not in vectors)
    return [vectors[text] for text in texts]


def _bm25(conversation: Conversation, **parameters: float) -> Callable[[str], list[str]]:
    """bm25s with its longer list of English stop words, and the Snowball stemmer."""
    import bm25s
    import Stemmer

    texts = {name: text for session in conversation.sessions for name, text in session.items()}
    stemmer = Stemmer.Stemmer("english")
    tokenize = partial(bm25s.tokenize, stopwords="en_plus", stemmer=stemmer, show_progress=False)
    index = bm25s.BM25(corpus=list(texts), **parameters)
    index.index(tokenize(list(texts.values())), show_progress=False)
    return lambda query: list(index.retrieve(tokenize(query), k=HITS, show_progress=False)[0][0])


def _search(store: Store, prefix: str, options: dict[str, Any], query: str) -> list[str]:
    return [hit.id for hit in store.search(query, prefix=prefix, limit=HITS, **options)]


def locomo(bench: Bench) -> None:
    if bench.locomo is None:
        return bench.report("Evidence recall on LoCoMo", "skipped: give --locomo")
    ways = {
        "words": {"by": "words"},
        "words and neighbours": {"by": "words", "neighbours": True},
        "meaning": {"by": "meaning"},
        "both": {},
        "both and neighbours": {"neighbours": True},
    }
    recalls: dict[str, list[float]] = {name: [] for name in ["stemmed BM25", "tuned BM25", *ways]}
    VECTORS.parent.mkdir(parents=True, exist_ok=True)
    with (
        shelve.open(VECTORS) as vectors,
        bench.store("recall", embed=partial(_embed, vectors)) as store,
    ):
        for number, conversation in enumerate(list(_conversations(bench.locomo))[TUNED_ON:]):
            prefix = f"user/{number}/"
            for chat, session in enumerate(conversation.sessions):
                said = (Add({"role": "user", "content": t}, id=id) for id, t in session.items())
                store.append(f"{prefix}chat/{chat}", *said)
            searches = {name: partial(_search, store, prefix, ways[name]) for name in ways}
            searches["stemmed BM25"] = _bm25(conversation)
            searches["tuned BM25"] = _bm25(conversation, k1=0.3, b=0)
            questions = conversation.questions
            for question, evidence in questions[: bench.scaled(len(questions))]:
                for name, search in searches.items():
                    recalls[name].append(len(evidence & set(search(question))) / len(evidence))

    mean = {name: statistics.mean(each) for name, each in recalls.items()}
    for ours, theirs, lead in [
        ("words", "stemmed BM25", None),
        ("words", "tuned BM25", None),
        ("meaning", "stemmed BM25", None),
        ("both", "words", 0),
        ("words and neighbours", "words", 0.03),
        ("both and neighbours", "words", None),
    ]:
        work = f"Recall at {HITS} on {len(recalls[ours]):,} LoCoMo questions, by {ours}"
        figures = f"{mean[ours]:.1%}", theirs, f"{mean[theirs]:.1%}", mean[ours] / mean[theirs]
        at_least = None if lead is None else round(1 + lead / mean[theirs], 3)
        bench.report(work, *figures, at_least=at_least)
