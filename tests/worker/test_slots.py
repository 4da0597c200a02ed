from types import SimpleNamespace

from goldless.worker.slots import REQUEUE_FACTOR, Attempt, SlotTable


def start_attempt(slots, owner, pool="long", started_at=1):
    slots.add_attempt(attempt := Attempt(SimpleNamespace(owner=owner), pool, started_at=started_at))
    return attempt


def test_freed_slots_converge_to_equal_shares():
    slots = SlotTable(core_count=6, quick_seconds=1)
    for _ in range(6):
        start_attempt(slots, "a")
    for step in range(2, 30):
        slots.remove_attempt(slots.list_attempts()[0])
        while owner := slots.select_owner("long", "abc"):
            start_attempt(slots, owner, started_at=step)
    assert sorted(attempt.job.owner for attempt in slots.list_attempts()) == list("aabbcc")


def test_owners_take_turns_on_one_slot():
    slots, owners = SlotTable(core_count=1, quick_seconds=1), []
    for step in range(1, 7):
        owners.append(slots.select_owner("long", "abc"))
        slots.remove_attempt(start_attempt(slots, owners[-1], started_at=step))
    assert owners == list("abcabc")


def test_one_spare_slot_is_only_for_owner_without_slot():
    slots = SlotTable(core_count=1, quick_seconds=1)
    start_attempt(slots, "a")
    assert [slots.select_owner("long", owners) for owners in ("a", "ab")] == [None, "b"]
    start_attempt(slots, "b")
    assert slots.select_owner("long", "abc") is None


def test_only_youngest_attempt_is_requeued_and_only_if_all_quick_slots_are_blocked():
    slots = SlotTable(core_count=1, quick_seconds=1)
    attempts = [start_attempt(slots, "a", "quick", started_at) for started_at in (0, 10, 20)]
    assert [slots.move_to_demoted_pool(attempt) for attempt in attempts] == [True, False, False]
    assert not any(slots.is_blocking_quick_queue(attempt, now=21) for attempt in attempts)
    is_blocking = [slots.is_blocking_quick_queue(attempt, now=20 + REQUEUE_FACTOR) for attempt in attempts]
    assert is_blocking == [False, False, True]
