from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from opinionstream.errors import SettingsError
from opinionstream.trends import tallies
from opinionstream.trends.counting import to_change
from opinionstream.trends.store import Batch, Position, Store, StoreError
from opinionstream.trends.themes import Themes
from opinionstream.trends.upkeep import Upkeep
from tests.trends.made import DAY, deletion, pair, several


def column(store, query):
    with store.snapshot() as db:
        return sorted(value for (value,) in db.execute(query).fetchall())


def test_events_and_positions_are_stored_together_or_not_at_all(store, monkeypatch):
    store.add(Batch(pair("first"), [Position("t", 0, 1, 0)]))
    monkeypatch.setattr(tallies, "update", lambda db, *_, **__: db.execute("SELECT error('secret words')"))
    with pytest.raises(StoreError) as failure:
        store.add(Batch(pair("second"), [Position("t", 0, 2, 0)]))
    assert "secret" not in str(failure.value)
    assert column(store, "SELECT text FROM records") == ["first"]
    assert column(store, 'SELECT "offset" FROM positions') == [1]


def test_the_hashes_of_format_1_do_not_change():
    row = to_change(pair("Nice [screen+]", "r1")[0], 0)
    assert (row.id_hash, row.slot_hash, row.fingerprint) == (
        5710954917831234602,
        -1714021370746779806,
        -6745760748402248339,
    )


def test_other_themes_regroup_all_history(tmp_path):
    path, themes = tmp_path / "s.duckdb", tmp_path / "themes.toml"
    with Store(path, Themes()) as store:
        store.add(Batch([*pair("[battery-] | -It gets hot"), *several(3, "[battery-]", repost_of="absent")]))
    themes.write_text('[themes]\nPower = ["battery", "hot"]')
    with Store(path, Themes(themes)) as store:
        assert column(store, "SELECT theme FROM votes") == ["Power", "Power"]


async def test_an_edited_themes_file_takes_effect_while_running_and_a_broken_one_does_not(store, tmp_path, caplog):
    store.add(Batch(pair("[battery-]")))
    themes = tmp_path / "themes.toml"
    upkeep = Upkeep(store, themes)
    for content in ('[themes]\nPower = ["battery"]', "[themes"):
        themes.write_text(content)
        await upkeep.run(settled=True)
        assert column(store, "SELECT theme FROM votes") == ["Power"]
    assert "earlier themes stay" in caplog.text


def test_retention_removes_old_records_and_keeps_them_out(tmp_path):
    now = datetime.now(UTC)
    old = pair("old [screen-]", time=now - 40 * DAY)
    with Store(tmp_path / "s.duckdb", Themes()) as store:
        store.add(Batch([*old, *pair("new", time=now), *pair("undated", time=None)]))
    with Store(tmp_path / "s.duckdb", Themes(), retention_days=30) as store:
        assert store.expire() == 1
        store.add(Batch(old))
        assert column(store, "SELECT text FROM records") == ["new", "undated"]
        assert (store.summary.records, store.summary.mentions, column(store, "SELECT theme FROM votes")) == (2, 0, [])


def test_a_backup_restores_and_holds_no_deleted_text(site, tmp_path):
    site.add([*pair("Kept [screen+]"), *pair("Withdrawn", "1", offset=1)])
    site.add(deletion("1", 2))
    for _ in range(2):
        backup = site.fetch("api/backup").read()
    assert b"Withdrawn" not in backup
    (tmp_path / "restored.duckdb").write_bytes(backup)
    with Store(tmp_path / "restored.duckdb", Themes()) as store:
        store.add(Batch([*pair("Withdrawn", "1", offset=1), *pair("Later")]))
        assert column(store, "SELECT text FROM records") == ["Kept screen", "Later"]


def test_a_store_of_another_format_is_refused(tmp_path):
    Store(tmp_path / "s.duckdb", Themes()).close()
    with duckdb.connect(tmp_path / "s.duckdb") as db:
        db.execute("UPDATE meta SET value = '2' WHERE key = 'format'")
    with pytest.raises(SettingsError, match="has format 2, and this version reads format 1"):
        Store(tmp_path / "s.duckdb", Themes())


def test_a_file_that_is_no_store_is_refused_and_left_alone(tmp_path):
    (tmp_path / "reviews.csv").write_text("text\nFine\n")
    with duckdb.connect(tmp_path / "other.duckdb") as db:
        db.execute("CREATE TABLE theirs (x INTEGER)")
    for name, message in (("reviews.csv", "is no store"), ("other.duckdb", "some other program")):
        with pytest.raises(SettingsError, match=message):
            Store(tmp_path / name, Themes())
    assert (tmp_path / "reviews.csv").read_text() == "text\nFine\n"


def test_what_a_kill_leaves_behind_is_cleared_at_the_next_start(tmp_path):
    (path := tmp_path / "s.duckdb").touch()
    with Store(path, Themes()) as store:
        store.add(Batch(pair("Kept")))
        unfinished = store.scratch()
        store.backup(Path(unfinished.name, "copy"))
    with unfinished, Store(path, Themes()) as store:
        assert not Path(unfinished.name).exists()
        assert column(store, "SELECT text FROM records") == ["Kept"]
