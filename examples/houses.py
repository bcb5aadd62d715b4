"""Writes a generated table of house sales, with factors and gaps: python houses.py houses.csv."""

import sys

import numpy as np
import polars as pl


def houses(count=240, seed=7):
    random = np.random.default_rng(seed)
    city = random.choice(["Lille", "Lyon", "Nantes"], count, p=[0.3, 0.4, 0.3])
    size = random.lognormal(4.4, 0.35, count).round()
    age = random.integers(0, 90, count)
    garden = random.random(count) < size / 250
    premium = np.select([city == "Lyon", city == "Nantes"], [0.35, 0.12])
    log_price = 8.4 + 0.9 * np.log(size) - 0.003 * age + premium + 0.08 * garden
    return pl.DataFrame(
        {
            "size": size.astype(int),
            "age": pl.Series(age).set(pl.Series(random.random(count) < 0.04), None),
            "city": city,
            "garden": np.where(garden, "yes", "no"),
            "price": np.exp(log_price + random.normal(0, 0.12, count)).round(-2).astype(int),
        }
    )


if __name__ == "__main__":
    houses().write_csv(sys.argv[1])
