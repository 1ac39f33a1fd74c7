"""Finds columns by the names in job files, and reads times."""

from __future__ import annotations

from collections import Counter
from typing import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, FractionalType, StructType, TimestampType

from .errors import JobError
from .plan import Field

TEXT, TIME = "_khl_time", "_khl_parsed"
UNPARSED = "unparsed"


def quote(*path: str) -> str:
    return ".".join("`" + name.replace("`", "``") + "`" for name in path)


def ddl(fields: Iterable[Field]) -> str:
    return ", ".join(f"{quote(field.name)} {field.type}" for field in fields)


def find(schema: DataType, name: str) -> tuple[list[str], DataType] | None:
    """Returns the path and type of a column or of a field within one, in any letter case."""
    for field in schema.fields if isinstance(schema, StructType) else []:
        if field.name.lower() == name.lower():
            return [field.name], field.dataType
        if name.lower().startswith(field.name.lower() + "."):
            inner = find(field.dataType, name[len(field.name) + 1 :])
            if inner:
                return [field.name, *inner[0]], inner[1]
    return None


def lacking(rows: DataFrame, role: str, name: str) -> JobError:
    return JobError(f"{role} {name} is not among the columns: {', '.join(rows.columns)}")


def column(rows: DataFrame, role: str, name: str) -> tuple[Column, DataType]:
    found = find(rows.schema, name)
    if not found:
        raise lacking(rows, role, name)
    return F.col(quote(*found[0])), found[1]


def with_time(rows: DataFrame, name: str, parse: str, counter: str) -> DataFrame:
    """Makes a column, if there is one, a timestamp, and counts the values that so become NULL."""
    found = find(rows.schema, name)
    if not found or isinstance(found[1], TimestampType):
        return rows
    path, kind = found
    value = F.col(quote(*path))
    if isinstance(kind, FractionalType):  # or it would be spelt with an exponent
        value = value.cast("decimal(28,6)")
    rows = rows.withColumn(TEXT, value.cast("string")).withColumn(TIME, F.expr(parse))
    rows = rows.observe(f"{UNPARSED} {counter}", F.count_if(F.col(TEXT).isNotNull() & F.col(TIME).isNull()).alias("n"))
    time = F.col(TIME)
    if len(path) > 1:
        time = F.col(quote(path[0])).withField(quote(*path[1:]), time)
    return rows.withColumn(path[0], time).drop(TEXT, TIME)


def unparsed_by_step(counts: Counter[str]) -> Counter[int]:
    """Picks the counts of with_time, whose names go on with a step's id, out of all that were observed."""
    totals: Counter[int] = Counter()
    for name, count in counts.items():
        if name.startswith(UNPARSED) and count:
            totals[int(name.split()[1])] += count
    return totals
