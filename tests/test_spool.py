from importer.spool import CHUNK_ITEMS, Groups


def test_groups_can_be_added_to_between_questions():
    groups = Groups()
    for number in reversed(range(3 * CHUNK_ITEMS)):
        groups.add(number % CHUNK_ITEMS, number)
    assert groups.of(7) == [7, CHUNK_ITEMS + 7, 2 * CHUNK_ITEMS + 7]
    groups.add(7, 7)
    groups.add(7, 1)
    assert (groups.of(7)[:3], groups.largest_of(7)) == ([1, 7, CHUNK_ITEMS + 7], 2 * CHUNK_ITEMS + 7)
    assert (groups.of(-1), groups.largest_of(-1)) == ([], 0)
