"""Copying a thread within a saver."""

from eventstore import Add, InvalidInput
from eventstore.adapters.langgraph._encoding import PieceBatch
from eventstore.adapters.langgraph._layout import VALUES, Node, Piece, Record, tag_of, thaw
from eventstore.adapters.langgraph._operations import Op
from eventstore.adapters.langgraph._thread import Thread
from eventstore.adapters.langgraph._threads import Threads, check_thread_id


def copy_thread(threads: Threads, source_id: object, target_id: object) -> Op[None]:
    def read(source: Thread) -> Op[tuple[list[Record], dict[int, Piece | None]]]:
        yield from source.load_since(1)
        return source.records.copy() if source.checkpoints else [], source.pieces.copy()

    def write(target: Thread) -> Op[None]:
        yield from target.load_since(1)
        done = len(target.records)
        if [each.key for each in target.records] != [each.key for each in records[:done]]:
            raise InvalidInput(
                f"thread {target.id!r} has checkpoints of its own, which a copy would bury; "
                "delete it first"
            )
        batch, moved = PieceBatch(target), dict[int, Node]()
        for version, piece in sorted(pieces.items()):
            if piece is not None:
                content = thaw(piece.frozen)
                content = _renumbered(content, moved) if piece.section == VALUES else content
                moved[version] = batch.piece(piece.section, content)
        for record in records[done:]:
            fields = _renumbered(record.fields(), moved)
            fields.pop("since", None)  # The copy's first run reads all records, and sets its own.
            batch.added.append(Add(fields, record.section))
        target.stage(batch.added)

    target_id = check_thread_id(target_id)
    records, pieces = yield from threads.use(check_thread_id(source_id), read)
    if records:
        yield from threads.use(target_id, write)


def _renumbered(node: Node, moved: dict[int, Node]) -> Node:
    if tag_of(node) == "@":
        return moved.get(node["@"], {"@": 0})  # No piece has version 0, so it stays redacted.
    if type(node) is dict:
        return {key: _renumbered(member, moved) for key, member in node.items()}
    return [_renumbered(member, moved) for member in node] if type(node) is list else node
