"""Lineage from the text of a query."""

import tomllib
from pathlib import Path

import pytest

from importer.feeds.plugin import Fault, FeedSource
from importer.feeds.sources.sql_lineage import tracer as tracer_module
from importer.feeds.sources.sql_lineage.tracer import Tracer

TABLES = {"t": ["id", "a", "b"], "u": ["id", "c", "d"], "w": ["id", "a", "e"], "open": None, "ajar": None}


class Source(FeedSource):
    def __init__(self, **remembered):
        super().__init__({}, None)
        self.remembered = remembered

    def records(self):
        return []

    @property
    def said(self):
        return [warning.message for warning in self.warnings]


def trace(dialect, sql, columns=None, tables=TABLES, **options):
    """The lineage as in "x=t.a+t.b y=u.c", the tables, and the warnings."""
    source = Source()
    known = {name if isinstance(name, tuple) else ("db", "s", name): listed for name, listed in tables.items()}
    lineage = Tracer(source, dialect, known).trace("q", sql, columns, search_path=[("db", "s")], **options)
    written = [
        name + "=" + "+".join(f"{table[2]}.{column}" for table, column in sources)
        for name, sources in lineage.columns.items()
    ]
    return " ".join(written), " ".join(table[2] for table in lineage.tables), source.said


def cases(text):
    """Each has a line with its dialects and its SQL, and an indented one with the answer."""
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return [
        (dialect, question.partition(": ")[2], answer.strip())
        for question, answer in zip(lines[::2], lines[1::2], strict=True)
        for dialect in question.partition(": ")[0].split()
    ]


SURE = """
duckdb bigquery snowflake postgres redshift databricks trino sqlserver mysql oracle clickhouse: \
with x as (select a + b as n, id from t), y as (select * from x) select n, c from y join u on y.id = u.id where d > 0
    n=t.a+t.b c=u.c
duckdb: select case when a > 0 then b end x, count(*) n, count(t.*) m, 1 one, sum(b) filter (where id > 0) f from t
    x=t.a+t.b f=t.b+t.id
postgres: select sum(a) over w2 x, row_number() over (order by b) y from t window w as (partition by id), w2 as (w)
    x=t.a+t.id y=t.b
postgres: select (select max(c) + a from u where u.id = t.id) x, exists (select d from u) y, b in (table v) z from t
    x=t.a+u.c z=t.b
postgres: select (select id from u) x, (select t.id from u) y, (select a from w t) z from t
    x=u.id y=t.id z=w.a
postgres: select * from t q(x, y), lateral (select y + c as z from u) l
    x=t.id y=t.a b=t.b z=t.a+u.c
postgres: select j.a, j.id from ((t join u using (id))) j
    a=t.a id=t.id
postgres: select (t).a, row_to_json(u) r, to_json(t.*) j from t, u
    a=t.a r=u.c+u.d+u.id j=t.a+t.b+t.id
# Stars
duckdb snowflake: select * exclude (id) replace (a + id as a) rename (b as z) from t
    a=t.a+t.id z=t.b
duckdb: select * rename (a as b, b as a) from t
    id=t.id b=t.a a=t.b
duckdb: select * exclude (t.id, w.a) from t, w
    a=t.a b=t.b id=w.id e=w.e
bigquery databricks: select t.* except (a), u.c from t, u
    id=t.id b=t.b c=u.c
redshift: select *, a as z exclude (id, b) from t
    a=t.a z=t.a
snowflake: select object_construct(*) o from t
    o=t.a+t.b+t.id
# Joins
postgres: select * from t full join u using (id)
    id=t.id+u.id a=t.a b=t.b c=u.c d=u.d
postgres: select id, t.id l from t right join u using (id)
    id=u.id l=t.id
postgres: select * from t natural left join w
    id=t.id a=t.a b=t.b e=w.e
postgres: select y, z from (select * from (select a from t) k, u join w using (id)) q(x, y, z)
    y=u.id z=u.c
duckdb: select * from t semi join u using (id) anti join w on t.a = w.a
    id=t.id a=t.a b=t.b
duckdb sqlite: select id from (select * from u, t) q
    id=u.id
sqlite: select t.* from t full join u using (id)
    id=t.id+u.id a=t.a b=t.b
# Set operations
postgres: select a, b from t union all (select d, c from u) except select a, e from w
    a=t.a+u.d b=t.b+u.c
postgres: select a from t except select c from u intersect select e from w
    a=t.a
sqlite: select a from t except select c from u intersect select e from w
    a=t.a+w.e
duckdb snowflake: select a, b from t union all by name select e, a from w
    a=t.a+w.a b=t.b e=w.e
bigquery: select a, b from t inner union all by name select e, a from w
    a=t.a+w.a
# Aliases in the select list
duckdb redshift databricks: select a + 1 as x, x + b as y, id as a, a as z from t
    x=t.a y=t.a+t.b a=t.id z=t.a
clickhouse: select id + a as a, a as z from t
    a=t.a+t.id z=t.a+t.id
postgres: select (select y from (select c as a, a as y from u) q) x from t
    x=t.a
# CTEs
postgres duckdb snowflake: with t as (select b as a from t) select a from t
    a=t.b
postgres: with t as (select c as a from u) select t.a, q.a as z from t, s.t q
    a=u.c z=t.a
postgres: with x as (select a from t), t as (select c as a from u) select a from x
    a=t.a
sqlite: with x as (select a from t), t as (select c as a from u) select a from x
    a=u.c
postgres: select q.a, t.b from (with t as (select c as a from u) select a from t) q, t
    a=u.c b=t.b
postgres duckdb: with recursive r(x, y, z) as (select id, a, b from t union select y, z, c from r, u) select * from r
    x=t.a+t.b+t.id+u.c y=t.a+t.b+u.c z=t.b+u.c
snowflake sqlserver: with r as (select a from t union all select a + c from r, u) select a from r
    a=t.a+u.c
postgres: with t as (select e as a from w union all select a from t) select a from t
    a=t.a+w.e
# Arrays, structs and JSON
duckdb bigquery databricks: select a.city, t.b.x.y from t
    city=t.a y=t.b
duckdb: with x as (select {'p': a, 'q': {'r': b}} s from t) select s.p, s['q'].r, s, s.* exclude (p) from x
    p=t.a r=t.b s=t.a+t.b q=t.b
bigquery: select s.p, s.b from (select struct(a as p, b) s from t)
    p=t.a b=t.b
bigquery: select (select value.text from unnest(a) where key = 'k') x from t
    x=t.a
bigquery: select item.sku, n from t, unnest(b) item with offset n
    sku=t.b n=t.b
bigquery: select array(select as struct c, d from u) x, date_trunc(a, month) m, _partitiontime p from t
    x=u.c+u.d m=t.a
postgres trino: select x, y from t cross join unnest(a, b) as q(x, y)
    x=t.a y=t.b
postgres: select e.value, x, n from t, jsonb_each(a) e, lateral unnest(t.b) with ordinality q(x, n)
    value=t.a x=t.b n=t.b
postgres: select x from t, unnest(a) x
    x=t.a
snowflake: select f.value:k::text x, dateadd(day, 1, b) y from t, lateral flatten(input => t.a) f
    x=t.a y=t.b
spark: select x, explode(b) as (k, v) from t lateral view explode(a) e as x
    x=t.a k=t.b v=t.b
duckdb: select list_transform(a, (b -> b + id)) x, [b for b in a] y, f(b -> 'k') z, a.lower() l from t
    x=t.a+t.id y=t.a z=t.b l=t.a
sqlserver: select z = y from t cross apply (values (a), (b)) v(y)
    z=t.a+t.b
bigquery: select best.* from (select array_agg(r order by a limit 1)[offset(0)] best from t r group by id)
    id=t.id a=t.a b=t.b
bigquery: select * from (select as value struct(a, b as z) from t)
    a=t.a z=t.b
bigquery: select best.b from (select any_value(t having max a) best from t group by id)
    b=t.b
bigquery: select (select max(x) from o.a.items) x, array(select i from o.b i) y, (select c from s.u) z from t o, w s
    x=t.a y=t.b z=u.c
postgres: select e->>'k' x, f->>'k' y from t, jsonb_array_elements(a) e, jsonb_array_elements(b) f
    x=t.a y=t.b
snowflake: select o:p.r x, o:q[0] y, o from (select object_construct('p', a, 'q', b) o from t)
    x=t.a y=t.b o=t.a+t.b
duckdb mysql: select json_extract(a, b) x, json_value(a, '$.k') y from t
    x=t.a+t.b y=t.a
databricks: select col1, id from values (1) join range(9) r(n) join t
    id=t.id
# Pivots
duckdb: select * from t pivot (sum(b) as s, max(id) as m for a in ('x', 'y'))
    x_s=t.a+t.b x_m=t.a+t.id y_s=t.a+t.b y_m=t.a+t.id
snowflake: select * from t pivot (sum(b) for a in ('x', 'y')) p (k, x, y)
    k=t.id x=t.a+t.b y=t.a+t.b
duckdb: with p as (pivot t on a using sum(b)) select id, anything from p
    id=t.id anything=t.a+t.b
duckdb snowflake bigquery: select * from t unpivot (v for n in (a, b))
    id=t.id v=t.a+t.b
duckdb: unpivot t on a, b into name n value v
    id=t.id v=t.a+t.b
# Names in a text
snowflake databricks: select q.a, c from identifier('db.s.t') q join identifier('u') using (id)
    a=t.a c=u.c
snowflake: select a from table('s.t')
    a=t.a
# Tables whose columns are not known
duckdb snowflake: with x as (select * from open) select k, cast(m as int) m, m + 1 n from x
    k=open.k m=open.m n=open.m
postgres: select a, k, open.m from t, open
    a=t.a k=open.k m=open.m
postgres: select k, ajar.m from open join ajar using (k)
    k=open.k m=ajar.m
snowflake: select k, m, z from (select * exclude (j) replace (j + 1 as k) rename (y as z) from open)
    k=open.j m=open.m z=open.y
postgres: select a, k from t, elsewhere.t2
    a=t.a
"""

IN_DOUBT = """
postgres: select k from open, ajar
    "k" could come from more than one place
postgres: select k from open, elsewhere.t2
    "k" could come from more than one place
postgres: select (select a from open) x from t
    "a" could come from more than one place
postgres: select id from t, u
    "id" could come from more than one place
postgres: select gone from t
    no table that it reads has a column "gone"
snowflake: select x from (select 1 as k, k as x from open)
    "k" could come from more than one place
postgres: select user from open
    "user" could come from more than one place
postgres: select * from open
    are not known
postgres: select k from (select * from open union all select * from ajar) q
    are not known
postgres: select k from (select * from open) q(k)
    are not known
postgres: select a from t natural join open
    are not known
duckdb: select k from (select *, 1 + j as k from open)
    are not known
duckdb: select s.p from (select first({'p': a, 'q': b}) s from t)
    takes apart a struct
postgres: select (x).p from (select row(a, b)::pair x from t) q
    takes apart a struct
postgres: select o->>'p' x from (select jsonb_build_object('p', a, 'q', b) o from t) q
    takes apart a struct
bigquery: select json_value(to_json(struct(a, b)), '$.a') x from t
    takes apart a struct
databricks: select x from t lateral view inline(arrays_zip(a, b)) e as x, y
    takes apart a struct
databricks: select explode(map('a', a, 'b', b)) as (k, v) from t
    takes apart a struct
postgres: select * from crosstab('select id, a, b from t') as c(id int, x int)
    what the function "crosstab" returns
duckdb: select a from t union all select a from query_table('w')
    what the function "query_table" returns
duckdb: select columns('a.*') from t
    by a pattern
duckdb: select * like 'a%' from t
    by a pattern
duckdb: select #1 x from t
    by a pattern
snowflake: select $1 x from t
    by a pattern
postgres: select x from t, mine(a) f(x)
    what the function "mine" returns
postgres: select a, b from t union select c from u
    differ in their number of columns
snowflake: select a from t match_recognize (order by id measures last(b) as a pattern (x) define x as b > 0)
    cannot be traced (matchrecognize)
postgres: select a from t where (
    cannot be parsed, at line 1
postgres: select 'a from t
    cannot be parsed
postgres: select a from t; select b from t
    as one query
postgres: vacuum t
    as one query
"""


@pytest.mark.parametrize(("dialect", "sql", "expected"), cases(SURE))
def test_each_column_is_traced_to_its_sources(dialect, sql, expected):
    columns, _, warnings = trace(dialect, sql)
    assert (columns, warnings) == (expected, [])


@pytest.mark.parametrize(("dialect", "sql", "reason"), cases(IN_DOUBT))
def test_what_is_in_doubt_gives_a_warning_and_no_guess(dialect, sql, reason, capsys):
    columns, _, [warning] = trace(dialect, sql)
    assert columns == ""
    assert warning.startswith('"q" has no column lineage: ') and reason in warning
    assert capsys.readouterr().err == ""


def test_a_column_in_doubt_leaves_the_others_and_the_tables():
    columns, tables, [warning] = trace("postgres", "select t.a, k from t, open, ajar where 1 in (select c from u)")
    assert (columns, tables) == ("a=t.a", "ajar open t u")
    assert warning == '"q" has no column lineage for "k": "k" could come from more than one place'


def test_a_cte_is_no_table():
    assert trace("postgres", "with u as (select a from t), w as (select 1) select a from u, s.w")[1] == "t w"


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", 'select Ab x, "Ab" y from Mixed', "x=mixed.ab y=mixed.Ab"),
        ("postgres", 'select AB x from "Mixed"', "x=Mixed.ab"),
        ("snowflake", 'select ab x, "Ab" y from mixed', "x=MIXED.AB y=MIXED.Ab"),
        ("snowflake", 'select ID x, "A" y from DB.S.T', "x=t.id y=t.a"),
        ("bigquery", "select AB x from `db.s.Mixed`", "x=Mixed.ab"),
        ("bigquery", "select a x from db.s.T", ""),
        ("mysql", "select `AB` x from Mixed", "x=Mixed.ab"),
        ("duckdb", 'select "A" x from "DB".S."T"', "x=t.a"),
        ("duckdb", "select a x from other.s.t", ""),
        ("sqlserver", "select [A] x from [S].[T]", "x=t.a"),
    ],
)
def test_each_dialect_has_its_rules_of_case(dialect, sql, expected):
    tables = TABLES | {"mixed": ["ab", "Ab"], "Mixed": ["ab"], "MIXED": ["AB", "Ab"]}
    assert trace(dialect, sql, tables=tables)[::2] == (expected, [])


def test_the_results_columns_are_matched_by_name_or_by_position():
    assert trace("snowflake", "select b, a from t", ["A", "B", "VALID_TO"])[::2] == ("A=t.a B=t.b", [])
    assert trace("postgres", "select b, max(a) from t", ["b", "max"])[0] == "b=t.b max=t.a"
    assert trace("postgres", "select * from open", ["k"])[0] == "k=open.k"
    assert trace("sqlite", "select b, a from t", ["a", "b"], by_position=True)[0] == "a=t.b b=t.a"
    assert trace("sqlite", "select a, x.*, b from t, x", list("pqrs"), by_position=True)[::2] == ("p=t.a s=t.b", [])
    columns, tables, [warning] = trace("sqlite", "select * from t", ["a", "b"], by_position=True)
    assert (columns, tables) == ("", "t") and "seems to give 3 columns, and it has 2" in warning


def test_a_column_that_the_table_may_have_by_another_name_gives_a_warning():
    columns, _, [warning] = trace("postgres", "select id, a as a_very_long_name from t", ["id", "a_very_long"])
    assert columns == "id=t.id" and 'for "a_very_long_name"' in warning


def test_the_fields_in_bigquerys_catalog_are_no_columns():
    tables = {"t": ["a", "a.city", "b"], "u": ["c", "d"]}
    sql = "select * from t union all select * from u"
    assert trace("bigquery", sql, tables["t"], tables)[::2] == ("a=t.a+u.c b=t.b+u.d", [])


def test_long_queries_need_no_recursion():
    chain = ", ".join(f"c{n + 1} as (select * from c{n})" for n in range(1200))
    assert trace("duckdb", f"with c0 as (select a from t), {chain} select a from c1200")[0] == "a=t.a"
    assert trace("duckdb", " union all ".join(["select a from t"] * 1200))[0] == "a=t.a"
    assert trace("duckdb", "select " + "a + " * 1200 + "b as x from t")[0] == "x=t.a+t.b"
    doubling = ", ".join(f"x{n} + x{n} as x{n + 1}" for n in range(100))
    assert trace("duckdb", f"select x100 from (select a as x0, {doubling} from t)")[0] == "x100=t.a"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select " + "(" * 2000 + "a" + ")" * 2000 + " from t", "too complex"),
        ("select " + "struct(" * 25 + "a" + ")" * 25 + " from t", "too complex"),
        ("select a from t" + " " * 500_000, "more than 500,000 characters"),
        (
            "with c0 as (select * from t), "
            + ", ".join(f"c{n + 1} as (select *, * from c{n})" for n in range(40))
            + " select a from c40",
            "too complex",
        ),
    ],
    ids=["deep", "backtracking", "long", "wide"],
)
def test_a_query_past_a_limit_gives_a_warning(sql, reason):
    columns, _, [warning] = trace("bigquery", sql)
    assert columns == "" and reason in warning


def test_warnings_are_capped():
    source = Source()
    tracer = Tracer(source, "duckdb", {})
    for _ in range(150):
        tracer.trace("q", "select (")
    assert len(source.said) == 101 and source.said[-1] == "more queries lack lineage; only the first 100 are named"


def test_an_unknown_dialect_gives_one_warning():
    assert trace("abacus", "select a from t") == (
        "",
        "",
        ['columns get no lineage: sqlglot cannot read the SQL of "abacus"'],
    )


def test_a_sqlglot_that_the_extra_rules_out_is_not_used(monkeypatch):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    major, minor = tracer_module.OLDEST_SQLGLOT
    assert project["optional-dependencies"]["lineage"] == [f"sqlglot>={major}.{minor},<{major + 1}"]
    for other in (f"{major}.{minor - 1}.0", f"{major + 1}.{minor}.0"):
        monkeypatch.setattr(tracer_module, "version", {"sqlglot": other}.get)
        columns, _, [warning] = trace("duckdb", "select a from t")
        assert columns == "" and f"with sqlglot {other}; install" in warning


def test_without_sqlglot_there_is_one_warning_unless_lineage_would_be_lost(monkeypatch):
    tables, traced, bare = {("", "s", "t"): ["a"]}, Source(), Source()
    Tracer(traced, "duckdb", tables).trace("q", "select a from s.t")
    monkeypatch.setattr(tracer_module, "find_spec", lambda name: None)
    tracer = Tracer(bare, "duckdb", tables)
    assert [tracer.trace(label, "select a from s.t") for label in "pq"] == [([], {})] * 2
    assert len(bare.said) == 1 and "catalog-importer[lineage]" in bare.said[0]
    with pytest.raises(Fault, match=r"would withdraw the column lineage.*\[lineage\]"):
        Tracer(Source(**traced.to_remember), "duckdb", tables)
