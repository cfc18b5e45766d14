import math

from similar_items import SimilarItems


def test_the_nearest_come_first_among_those_on_offer(redis):
    items = SimilarItems(redis, "shop")
    for i in range(30):
        items.put(f"i{i}", [math.cos(i / 10), math.sin(i / 10)], price=i, in_stock=i % 2 == 0)
    assert items.like("i0", most_price=100, count=3) == ["i2", "i4", "i6"]
    assert items.like("i29", most_price=10.5, count=2) == ["i10", "i8"]
    items.remove("i10")
    items.put("i9", [math.cos(2.9), math.sin(2.9)], price=1e-7, in_stock=True)
    assert items.like("i29", most_price=10.5, count=2) == ["i9", "i8"]
