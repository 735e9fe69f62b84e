"""One transaction, in SQL that both databases take. A parameter is written `?`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any


class Connection:
    def __init__(self, driver: Any, *, is_sqlite: bool) -> None:
        self._driver, self._mark = driver, "?" if is_sqlite else "%s"
        self._is_sqlite = is_sqlite
        self.for_update = "" if is_sqlite else "FOR UPDATE"
        """SQLite has only one writer at a time anyway."""

    def run(self, statement: str, *parameters: object) -> int:
        """Gives the number of rows that it changed."""
        changed: int = self._execute(statement, parameters).rowcount
        return changed

    def run_for_each(self, statement: str, parameters: Iterable[Sequence[object]]) -> None:
        cursor, statement = self._driver.cursor(), statement.replace("?", self._mark)
        if self._is_sqlite:
            cursor.executemany(statement, parameters)
        elif whole := ";".join(cursor.mogrify(statement, one) for one in parameters):
            cursor.execute(whole)  # As one message: see `postgresql.py`.

    def rows(self, query: str, *parameters: object) -> list[Any]:
        found: list[Any] = self._execute(query, parameters).fetchall()
        return found

    def named_rows(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        return [row for some in self.batches(query, 1000, *parameters) for row in some]

    def batches(self, query: str, size: int, *parameters: object) -> Iterator[list[dict[str, Any]]]:
        cursor = self._execute(query, parameters)
        names = [column[0] for column in cursor.description]
        while some := cursor.fetchmany(size):
            yield [dict(zip(names, row, strict=True)) for row in some]

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        """None if there is no row."""
        return next(iter(self.column(query, *parameters)), None)

    def insert(
        self, table: str, rows: Sequence[Mapping[str, object]], *, key: tuple[str, ...] = ()
    ) -> None:
        """With a `key`, each takes the place of any row that has the same."""
        if rows:
            names = tuple(rows[0])
            values = ([row[name] for name in names] for row in rows)
            self.run_for_each(_inserting(table, names, key), values)

    def _execute(self, statement: str, parameters: Sequence[object]) -> Any:
        return self._driver.execute(statement.replace("?", self._mark), parameters)


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def assignments(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}" = ?' for name in names)


@cache
def _inserting(table: str, names: tuple[str, ...], key: tuple[str, ...]) -> str:
    quoted = ", ".join(f'"{name}"' for name in names)
    statement = f"INSERT INTO {table} ({quoted}) VALUES ({marks(names)})"
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in key)
    return (
        f"{statement} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}" if key else statement
    )
