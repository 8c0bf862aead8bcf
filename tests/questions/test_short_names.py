import pytest

from importer import Catalog, InputError, UsageError
from tests.support import BASE, asset, community, domain, ok


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    catalog = Catalog(tmp_path_factory.mktemp("names") / "catalog.db")
    names = ["main.customers", "main.customers.id", "main.customers.customer_name", "main.orders", "main.orders.id"]
    commands = [
        *BASE,
        community("Sub", parent={"name": "C"}),
        domain("E"),
        *(asset(name, displayName=name.rpartition(".")[2]) for name in [*names, "main.raw_customers"]),
        asset("main.orders", domain="E"),
        asset("Customers", "Business Term"),
        asset("orders.id"),
        asset("kpi-17", displayName="Zürich Umsatz"),
    ]
    ok(catalog.run(commands))
    return catalog


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("main.customers", "main.customers"),
        ("customers", "main.customers"),
        ("Customers", "Customers"),
        ("customers.customer_name", "main.customers.customer_name"),
        ("CUSTOMERS.Customer_Name", "main.customers.customer_name"),
        ("MAIN.CUSTOMERS", "main.customers"),
        ("orders.id", "orders.id"),
        ("zurich umsatz", "kpi-17"),
    ],
)
def test_a_name_that_one_asset_has_needs_no_domain(shop, typed, meant):
    found = shop.show(typed)
    assert found["identifier"]["name"] == meant
    assert shop.show(asset=typed) == shop.show(found["id"]) == shop.show(typed, community="C") == found


def test_several_are_listed_with_the_way_out(shop):
    with pytest.raises(InputError) as raised:
        shop.show("main.orders")
    assert [problem.code for problem in raised.value.problems] == ["ambiguous"]
    assert "its domain, or its id" in str(raised.value)
    for home in "DE":
        assert f'"main.orders" in domain "{home}" ({shop.show("ORDERS", domain=home)["id"]})' in str(raised.value)


def test_none_gives_a_suggestion(shop):
    with pytest.raises(InputError, match=r'no asset "main.custmers"; did you mean "main.customers"'):
        shop.show("main.custmers")
    with pytest.raises(InputError, match='no asset "customers" in community "Sub"'):
        shop.show("customers", community="Sub")


def test_a_whole_selection_and_a_deletion_stay_exact(shop):
    with pytest.raises(InputError):
        shop.show(domain="D", asset="customer_name")
    for selection in ({"asset": "kpi-17"}, {"name": "kpi-17", "domain": "D"}):
        with pytest.raises(UsageError, match="its full name and its domain"):
            shop.delete(**selection)
