"""Readable names for generated items, the plainest first."""

from itertools import count, islice

PRODUCTS = """
milk, bread, eggs, bananas, butter, cheese, yogurt, apples, coffee, tomatoes, pasta, rice, chicken, onions,
potatoes, tea, orange juice, cereal, chocolate, crisps, beer, red wine, white wine, olive oil, flour, sugar,
lettuce, carrots, cucumber, ham, bacon, sausages, salmon, tuna, minced beef, lentils, chickpeas, honey, jam,
peanut butter, biscuits, ice cream, pizza, soup, lemons, grapes, strawberries, avocados, mushrooms, garlic, spinach,
peppers, tortillas, salsa, hummus, crackers, almonds, raisins, oats, cream, mozzarella, basil, mustard, ketchup,
noodles, soy sauce, ginger, tofu, dates, saffron, pistachios, lemonade
""".strip().replace("\n", " ").split(", ")  # fmt: skip
STYLES = ("", "organic ", "value ", "premium ", "local ", "imported ", "family-size ", "mini ")


def product_names(wanted: int) -> list[str]:
    ranges = (f" no. {number}" if number > 1 else "" for number in count(1))
    return list(
        islice(
            (f"{style}{product}{suffix}" for suffix in ranges for style in STYLES for product in PRODUCTS),
            wanted,
        )
    )
