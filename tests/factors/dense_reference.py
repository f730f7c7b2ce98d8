"""Factors as plain dicts of mpmath numbers, and random expressions in both. NaN is undefined."""

from fractions import Fraction
from itertools import product
from random import Random

from naive import mp

import exactrsa as rsa

LABELS = {"x": ("a", "b"), "y": (0, 1, 2), "z": (True, None)}
NAN, EPSILON = mp.nan, mp.mpf(10) ** -40


class NegativeWeightError(Exception):
    """A weight is negative."""


class DenseFactor:
    def __init__(self, names, function):
        self.names = sorted(names)
        self.values = {
            key: function(dict(zip(self.names, key))) for key in list_coordinates(self.names)
        }

    def __call__(self, coordinate):
        return self.values[tuple(coordinate[name] for name in self.names)]

    def map_entries(self, function, *others):
        names = set(self.names).union(*(other.names for other in others))
        return DenseFactor(
            names,
            lambda coordinate: function(self(coordinate), *(other(coordinate) for other in others)),
        )

    def reduce_over(self, function, names):
        def reduce_row(coordinate):
            return function(
                [self(coordinate | dict(zip(names, key))) for key in list_coordinates(names)]
            )

        return DenseFactor(set(self.names) - set(names), reduce_row)


def list_coordinates(names):
    return product(*(LABELS[name] for name in names))


def add_values(values):
    value = sum(values)
    return 0 if abs(value) < EPSILON else value


def multiply_values(a, b):
    return 0 if a == 0 or b == 0 else a * b


def divide_values(a, b):
    return NAN if b == 0 or not mp.isfinite(b) else a / b


def raise_to_power(a, n):
    return NAN if not mp.isfinite(a) or a == 0 and n < 0 else mp.mpf(a) ** n


def compute_log(a):
    if mp.isnan(a) or a < 0:
        return NAN
    return 0 if abs(a - 1) < EPSILON else mp.log(a)


def compute_exp(a):
    return NAN if a == mp.inf else mp.exp(a)


def normalize_dense(dense, names, otherwise):
    if any(mp.isfinite(value) and value < 0 for value in dense.values.values()):
        raise NegativeWeightError

    def divide_by_mass(weight, mass):
        if not mp.isfinite(mass):
            return NAN
        return weight / mass if mass else otherwise

    return dense.map_entries(divide_by_mass, dense.reduce_over(sum, names))


class RandomFactors(Random):
    """Each method returns a factor and its dense equivalent."""

    def draw_leaf(self, is_signed):
        names = self.sample(sorted(LABELS), self.randint(1, 3))
        choices = [0, 0, 1, 1, 2, Fraction(1, 3)]
        if is_signed:
            choices += [-1, Fraction(-1, 2)]
        choices = self.choice([choices, choices, choices[2:], [0, 1, 1]])
        values = DenseFactor(names, lambda _: Fraction(self.choice(choices)))
        factor = rsa.factor(
            lambda **coordinate: values(coordinate), **{name: LABELS[name] for name in names}
        )
        return factor, values.map_entries(lambda value: mp.mpf(value.numerator) / value.denominator)

    def draw_expression(self, depth, previous=None):
        if depth == 0:
            return (
                previous
                if previous and self.random() < 0.6
                else self.draw_leaf(self.random() < 0.3)
            )
        (f, a), kind = self.draw_expression(depth - 1, previous), self.randrange(13)
        variables = self.sample(a.names, self.randint(1, len(a.names)))
        if kind < 6:
            g, b = self.draw_expression(self.randrange(depth), previous)
            if kind < 3:
                return f * g, a.map_entries(multiply_values, b)
            if kind == 3:
                return f / g, a.map_entries(divide_values, b)
            sign = 1 if kind == 4 else -1
            return f + sign * g, a.map_entries(lambda p, q: add_values([p, sign * q]), b)
        if kind == 6:
            return f.log(), a.map_entries(compute_log)
        if kind == 7:
            return f.exp(), a.map_entries(compute_exp)
        if kind == 8:
            n = self.choice([-1, 0, 2, 3])
            return f**n, a.map_entries(lambda p: raise_to_power(p, n))
        if kind == 9 and len(variables) > 1:
            label = self.choice(LABELS[variables[0]])
            rest = set(a.names) - {variables[0]}
            return f.at(**{variables[0]: label}), DenseFactor(
                rest, lambda coordinate: a(coordinate | {variables[0]: label})
            )
        if kind <= 11 and len(variables) < len(a.names):
            return f.sum(*variables), a.reduce_over(add_values, variables)
        otherwise = self.choice([None, 0])
        table = f.normalize(*variables, otherwise=otherwise)
        return table, normalize_dense(a, variables, NAN if otherwise is None else 0)
