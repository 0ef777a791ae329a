"""Assembly needs only a fold, so most of its tests build one without a database."""

import json

from eventstore._assembly import Assembler, Assembly, density, rebuild
from eventstore._model.changes import Add
from eventstore._model.drafts import draft
from eventstore._model.fold import Fold
from eventstore._model.limits import Limits
from eventstore._runtime.effects import run

LIMITS = Limits()


def changed(fold, *changes):
    return fold.predict([draft(change, LIMITS) for change in changes])[0]


def fold_of(messages, *changes):
    return changed(Fold("chat"), *map(Add, messages), *changes)


def assembly_of(**options):
    return Assembly(Assembler(**options), LIMITS)


def assemble(history, request=None, **options):
    fold = history if isinstance(history, Fold) else fold_of(history)
    return run(assembly_of(**options).assemble(fold, object, request))


def replayed(assembly, fold, step=-1):
    plan = json.loads(json.dumps(assembly.steps[step])) | {"estimate": density.VERSION}
    return rebuild(plan, dict(assembly.texts), fold)


def one_each(message):
    return 1
