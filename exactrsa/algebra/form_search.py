"""A beam search for the shortest formula of a nested product.

Each sum can be divided by any positive factor, which then moves outside it. Dividing by a term
gives 1/(1 + odds), and dividing by the denominators clears them. The search picks these factors by
an estimated size, converts the best few candidates to expressions, and counts their leaves.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import reduce
from math import inf

from flint import fmpq

from exactrsa.algebra.nested_products import (
    EULER_NODE,
    MINUS_ONE_PRODUCT,
    UNIT_PRODUCT,
    Multiplicity,
    NestedPowerKey,
    NestedProduct,
    NestedProductBase,
    NestedProductBuilder,
    combine_like_terms,
    compute_term_content,
    find_majority_factor,
    flatten_terms,
)
from exactrsa.algebra.polynomial_ring import RationalFunction
from exactrsa.algebra.printed_size import estimate_min_leaf_count
from exactrsa.core import graph
from exactrsa.core.budget import charge_work
from exactrsa.core.graph import (
    ONE,
    ConstantNode,
    ExpNode,
    LogNode,
    Node,
    PowerNode,
    ProductNode,
    SumNode,
)

# Each ratio gives a starting form. One above 1 may reveal a later cancellation.
_EXPANSION_RATIOS = (1, 0.6, 1.6)
_SHORT_EXPANSION_LEAVES = 24  # an expanded form this short is always searched
LONG_FORMULA_LEAVES = 300  # a longer formula is searched from fewer starting forms
# Multiples of a leaf count beyond which a form is unlikely to shrink to that count.
_MAX_ORIGINAL_EXCESS = 4  # the original, over the limit
_MAX_BEST_EXCESS = 2  # the best starting form, over the limit
_MAX_EXPANDED_EXCESS = 2  # the fully expanded form, over the original
_MAX_CANDIDATE_EXCESS = 2.5  # any starting form, over the best

# Limits on the branching of the search.
_BEAM_WIDTHS = ((60, 5), (250, 2), (inf, 1))  # (maximum leaf count, width)
_NARROW_BEAM_WIDTH = 2
_MAX_PIVOT_TERMS = 8  # terms that are tried as divisors of their sum
_MAX_RESCALED_SUMS = 12  # in one product
_MAX_TRIED_COEFFICIENTS = 3  # of exponents, as the coefficient of an outer exponent

_MIN_SAVED_LEAVES = 0.5  # for a common factor to be extracted
_TIE_TOLERANCE_LEAVES = 1e-9  # leaf counts are floats
_MAX_INNER_EXPONENT_BITS = 3  # (x/y²)^α is readable, but (x^17/y^23)^α is not

type BaseExponentPair = tuple[Node, NestedProduct]  # a positive base and its exponent
type MergedTerms = tuple[list[NestedProduct], Node]  # some terms, and an expression for their sum


def find_shortest_form(
    builder: NestedProductBuilder,
    node: Node,
    factored: RationalFunction | None,
    max_leaves: float = inf,
    use_fast_search: bool = False,
) -> Node | None:
    """Return the shortest form found for `node`, or None if all are far over `max_leaves`.

    `factored` is the rational function of `node`, if known. `use_fast_search` narrows the search,
    for one of many short formulas.
    """
    estimate = builder.estimate_leaf_count
    forms = [builder.convert_expression(node, expansion_ratio=0)]
    original_size = estimate(forms[0])
    expanded_size = inf if factored is None else estimate_min_leaf_count(factored)
    # With no powers to collect, a search gains little unless much cancels.
    is_worth_searching = (
        builder.has_functions
        or (factored is None and use_fast_search)
        or expanded_size <= max(_SHORT_EXPANSION_LEAVES, original_size / 2)
    )
    if is_worth_searching:
        if original_size <= _MAX_ORIGINAL_EXCESS * max_leaves:
            use_one_ratio = use_fast_search or original_size > LONG_FORMULA_LEAVES
            ratios = _EXPANSION_RATIOS[:1] if use_one_ratio else _EXPANSION_RATIOS
            forms += [builder.convert_expression(node, ratio) for ratio in ratios]
        max_expanded_size = min(_MAX_EXPANDED_EXCESS * original_size, LONG_FORMULA_LEAVES)
        if factored is not None and expanded_size <= max_expanded_size:
            expanded = builder.field.to_node(factored)
            forms.append(builder.convert_expression(expanded, expansion_ratio=0))

    forms = _sort_distinct_products(builder, forms)
    best_size = estimate(forms[0])
    if best_size > _MAX_BEST_EXCESS * max_leaves:
        return None
    form_count = 1
    if is_worth_searching:
        form_count = next(width for max_size, width in _BEAM_WIDTHS if best_size <= max_size)
    beam_width = min(form_count, _NARROW_BEAM_WIDTH) if use_fast_search else form_count
    search = ShortestFormSearch(builder, beam_width)
    candidates = [
        search.build_shortest_node(form)
        for form in forms[:form_count]
        if estimate(form) <= _MAX_CANDIDATE_EXCESS * best_size
    ]
    if is_worth_searching:
        candidates.append(node)
    return search.select_shortest(candidates)


class ShortestFormSearch:
    def __init__(self, builder: NestedProductBuilder, beam_width: int) -> None:
        self._builder = builder
        self._count_leaves = builder.leaf_counter
        self._compute_tie_breaker = builder.leaf_counter.compute_tie_breaker
        self._estimate_leaves = builder.estimate_leaf_count
        self._beam_width = beam_width
        self._product_nodes: dict[Hashable, Node] = {}
        self._base_nodes: dict[NestedProductBase, Node] = {}
        self._factored_sums: dict[Hashable, list[NestedProduct]] = {}

    def select_shortest(self, candidates: Iterable[Node]) -> Node:
        """Return the shortest of `candidates`, which all have the same value."""
        nodes = set(candidates)
        if len(nodes) == 1:
            return nodes.pop()
        max_count = min(map(self._count_leaves, nodes)) + _TIE_TOLERANCE_LEAVES
        ties = [node for node in nodes if self._count_leaves(node) <= max_count]
        return ties[0] if len(ties) == 1 else min(ties, key=self._make_tie_break_key)

    def _make_tie_break_key(self, root: Node) -> tuple[int, int]:
        """Penalize negative numbers, above all in exponents and as constant terms."""
        penalty = 0
        for node in graph.walk_nodes(root):
            weight = 2 if isinstance(node, SumNode) else 1
            penalty += weight * sum(map(_is_negative_constant, node.args))
            if isinstance(node, PowerNode) and isinstance(node.exponent, ProductNode):
                penalty += _is_negative_constant(node.exponent.args[0])
        return penalty, self._compute_tie_breaker(root)

    def build_shortest_node(self, product: NestedProduct) -> Node:
        if not product.powers:
            return graph.make_constant(product.coefficient)
        key = product.key
        if key not in self._product_nodes:
            candidates = self._search_rescalings(product)
            outer_width = self._beam_width
            if outer_width > _NARROW_BEAM_WIDTH:  # the work multiplies with each level of nesting
                self._beam_width -= 1
            self._product_nodes[key] = self.select_shortest(map(self._build_product, candidates))
            self._beam_width = outer_width
        return self._product_nodes[key]

    def _shorten_expression(self, node: Node) -> Node:
        if not node.args:
            return node
        return self.build_shortest_node(self._builder.convert_expression(node))

    # The choice of a divisor for each sum.

    def _search_rescalings(self, product: NestedProduct) -> list[NestedProduct]:
        """Return the best forms of `product`, after rescaling one sum at a time."""
        beam = [product]
        sums = dict.fromkeys(base for base, _ in product.powers if base.terms)
        longest_first = sorted(sums, key=lambda base: -base.leaf_count)
        for base in longest_first[:_MAX_RESCALED_SUMS]:
            successors = [*self._iterate_rescalings(candidate, base) for candidate in beam]
            if successors:
                charge_work(3 * len(successors))
                beam = _sort_distinct_products(self._builder, beam + successors)[: self._beam_width]
        return beam

    def _iterate_rescalings(
        self, product: NestedProduct, base: NestedProductBase
    ) -> Iterator[NestedProduct]:
        """Yield forms of `product` in which a factor is extracted from the sum `base`."""
        exponent_terms, other_powers = {}, {}
        for key, multiplicity in product.powers.items():
            if key[0] is base:
                exponent_terms[key[1]] = multiplicity
            else:
                other_powers[key] = multiplicity
        if not exponent_terms:
            return
        cofactor = NestedProduct(product.coefficient, other_powers)
        rational_exponent = exponent_terms.get(ONE) if len(exponent_terms) == 1 else None
        for divisor in self._list_divisors(base, rational_exponent, cofactor):
            for form in self._factor_sum(base, divisor):
                if isinstance(rational_exponent, int):
                    yield cofactor.multiply(form, rational_exponent)
                elif form.is_positive:
                    exponent = graph.make_sum(
                        graph.make_constant(coefficient) * monomial
                        for monomial, coefficient in exponent_terms.items()
                    )
                    yield cofactor.multiply(self._builder.make_power(form, exponent))

    def _list_divisors(
        self, base: NestedProductBase, exponent: Multiplicity | None, cofactor: NestedProduct
    ) -> list[NestedProduct]:
        """Return divisors to try on the sum in cofactor · base^exponent. None is symbolic."""
        terms = base.terms
        if self._beam_width == 1 and exponent is not None:
            terms = [term for term in terms if _cancels_cofactor(term, exponent, cofactor)]
            if not terms and all(term.coefficient > 0 for term in base.terms):
                return []
        magnitudes = (NestedProduct(abs(term.coefficient), term.powers) for term in terms)
        pivots = [magnitude for magnitude in magnitudes if magnitude.is_positive]
        divisors = sorted(pivots, key=self._estimate_leaves)[:_MAX_PIVOT_TERMS]
        if self._beam_width > 1:
            content = compute_term_content(terms)
            divisors += [NestedProduct(content, pivot.powers) for pivot in divisors]
            divisors += [_find_denominator_clearing_factor(terms), find_majority_factor(terms)]
            if exponent in (1, -1):
                divisors += _list_absorbing_divisors(cofactor, int(exponent))
        divisors = [divisor for divisor in divisors if divisor != UNIT_PRODUCT]
        if not base.is_positive:
            divisors.append(MINUS_ONE_PRODUCT)
        return divisors

    def _factor_sum(self, base: NestedProductBase, divisor: NestedProduct) -> list[NestedProduct]:
        """Return forms of the sum `base` as `divisor` times a quotient."""
        key = (base, divisor.key)
        if key not in self._factored_sums:
            charge_work(2 * len(base.terms))
            forms = []
            for terms in self._list_groupings(base.terms, divisor):
                divided_terms = (term.divide(divisor) for term in terms)
                quotient = self._builder.make_sum(divided_terms, base.is_positive)
                if not any(_hides_complement(factor) for factor, _ in quotient.powers):
                    forms.append(divisor.multiply(quotient))
            self._factored_sums[key] = forms
        return self._factored_sums[key]

    def _list_groupings(
        self, terms: Sequence[NestedProduct], divisor: NestedProduct
    ) -> list[Sequence[NestedProduct]]:
        """Return x + y + z, and also x + (y + z) if `divisor` is x, which gives 1 + (y + z)/x."""
        other_terms = [term for term in terms if term.powers != divisor.powers]
        if not 1 < len(other_terms) < len(terms):
            return [terms]
        pivot = next(term for term in terms if term.powers == divisor.powers)
        is_positive = all(term.is_positive for term in other_terms)
        grouped = [pivot, self._builder.make_sum(other_terms, is_positive)]
        return [grouped] if self._beam_width == 1 else [terms, grouped]

    # Sums.

    def _build_base(self, base: NestedProductBase) -> Node:
        if base not in self._base_nodes:
            if base.node is None:
                node = self._build_sum(base.terms)
            elif base.node is EULER_NODE:
                node = base.node
            else:
                node = base.node.replace_args(map(self._shorten_expression, base.node.args))
            self._base_nodes[base] = node
        return self._base_nodes[base]

    def _build_sum(self, terms: Sequence[NestedProduct]) -> Node:
        """Write a·x + a·y + z as a·(x + y) + z, and log x − log y as log(x/y), if shorter."""
        remaining = flatten_terms(terms)
        if len(remaining) > len(terms):
            remaining = list(combine_like_terms(remaining).values())
        merged_nodes = []
        may_merge = self._builder.has_functions or any(len(term.powers) > 1 for term in remaining)
        while may_merge:
            merged = self._try_merge_logarithms(remaining)
            if merged is None:
                merged = self._try_extract_common_factor(remaining)
            if merged is None:
                break
            group, node = merged
            merged_nodes.append(node)
            remaining = [term for term in remaining if term not in group]
        return graph.make_sum([*merged_nodes, *map(self.build_shortest_node, remaining)])

    def _count_term_leaves(self, terms: list[NestedProduct]) -> float:
        return sum(self._count_leaves(self.build_shortest_node(term)) for term in terms)

    def _try_extract_common_factor(self, terms: list[NestedProduct]) -> MergedTerms | None:
        """Return the group of `terms` whose common factor saves the most leaves, or None."""
        best, best_saving = None, _MIN_SAVED_LEAVES
        for group in _group_by_shared_power(terms)[: 2 * self._beam_width]:
            factor = _find_common_factor(group)
            if _is_polynomial_in(factor, group):
                continue
            is_positive = all(term.is_positive for term in group)
            quotient = self._builder.make_sum((term.divide(factor) for term in group), is_positive)
            product = factor.multiply(quotient)
            saving = sum(map(self._estimate_leaves, group)) - self._estimate_leaves(product)
            if saving > best_saving:
                best, best_saving = (group, product), saving
        if best is None:
            return None
        group, product = best
        node = self._build_product(product)
        if self._beam_width == 1:  # trust the estimate
            return group, node
        is_shorter = self._count_leaves(node) < self._count_term_leaves(group) - _MIN_SAVED_LEAVES
        return (group, node) if is_shorter else None

    def _try_merge_logarithms(self, terms: list[NestedProduct]) -> MergedTerms | None:
        """Return a group of `terms` of the form a·log x + a·log y, as a·log(xy), or None."""
        groups_by_cofactor = defaultdict(list)
        for term in terms:
            for power in term.powers.items():
                (base, exponent), multiplicity = power
                if not isinstance(base.node, LogNode) or exponent is not ONE or multiplicity != 1:
                    continue
                if self._builder.convert_expression(base.node.argument).is_positive:
                    cofactor = frozenset(term.powers.items()) - {power}
                    groups_by_cofactor[cofactor].append((term, base.node.argument))
        for cofactor, logarithms in groups_by_cofactor.items():
            if len(logarithms) == 1:
                continue
            group = [term for term, _ in logarithms]
            content = compute_term_content(group)
            node = self.select_shortest(
                self._build_logarithm(NestedProduct(coefficient, dict(cofactor)), logarithms)
                for coefficient in (content, -content)
            )
            if self._count_leaves(node) <= self._count_term_leaves(group):
                return group, node
        return None

    def _build_logarithm(
        self, factor: NestedProduct, logarithms: list[tuple[NestedProduct, Node]]
    ) -> Node:
        """Return a sum as `factor` times one logarithm, given each term and its log's argument."""
        factor_node = self.build_shortest_node(factor)
        product = graph.make_product(
            _make_rational_power(argument, term.coefficient / factor.coefficient)
            for term, argument in logarithms
        )
        return factor_node * graph.log(self._shorten_expression(product))

    # Products.

    def _build_product(self, product: NestedProduct) -> Node:
        charge_work(4 + 3 * len(product.powers))
        factors = [] if product.coefficient == 1 else [graph.make_constant(product.coefficient)]
        symbolic_power_bases = {base for base, exponent in product.powers if exponent is not ONE}
        exponent_terms = defaultdict(list)
        for (base, exponent), multiplicity in product.powers.items():
            base_node = self._build_base(base)
            if base in symbolic_power_bases:
                exponent_terms[base_node].append(graph.make_constant(multiplicity) * exponent)
            else:
                factors.append(_make_rational_power(base_node, multiplicity))
        if not exponent_terms:
            return factors[0] if len(factors) == 1 else graph.make_product(factors)
        candidates = []
        for powers in _list_exponent_splittings(exponent_terms):
            pairs = [(base, self._builder.convert_expression(power)) for base, power in powers]
            candidates.append(self._multiply_factors([*factors, *self._group_powers(pairs)]))
        return self.select_shortest(candidates)

    def _multiply_factors(self, factors: list[Node]) -> Node:
        """Return the product of `factors`, with their exponentials merged into one."""
        exponents = [factor.argument for factor in factors if isinstance(factor, ExpNode)]
        if len(exponents) < 2:
            return graph.make_product(factors)
        exponential = graph.exp(self._shorten_expression(graph.make_sum(exponents)))
        other_factors = [factor for factor in factors if not isinstance(factor, ExpNode)]
        return graph.make_product([exponential, *other_factors])

    def _group_powers(self, pairs: list[BaseExponentPair]) -> list[Node]:
        """Return the factors of a product, with x^α·y^(−2α) as (x/y²)^α if that is shorter."""
        charge_work(6 * len(pairs))
        use_counts = Counter(power for _, exponent in pairs for power in exponent.powers.items())
        if not use_counts:
            return [_make_rational_power(base, exponent.coefficient) for base, exponent in pairs]
        key, multiplicity = max(
            use_counts, key=lambda power: (use_counts[power], self._make_power_sort_key(power[0]))
        )
        group = [pair for pair in pairs if pair[1].powers.get(key) == multiplicity]
        other_pairs = [pair for pair in pairs if pair not in group]
        return [self._build_power_group(group), *self._group_powers(other_pairs)]

    def _build_power_group(self, group: list[BaseExponentPair]) -> Node:
        """Return the shortest product of powers whose exponents have a common factor."""
        separate_powers = [
            graph.make_power(base, self._build_exponent(exponent)) for base, exponent in group
        ]
        candidates = [self._multiply_factors(separate_powers)]
        if len(group) > 1 or isinstance(group[0][0], ConstantNode):
            exponents = [exponent for _, exponent in group]
            shared = reduce(set.intersection, (set(item.powers.items()) for item in exponents))
            content = compute_term_content(exponents)
            coefficients = [item.coefficient for item in exponents[:_MAX_TRIED_COEFFICIENTS]]
            for coefficient in {content, -content, *coefficients, fmpq(1)}:
                outer_exponent = NestedProduct(coefficient, dict(shared))
                inner_pairs = [(base, exponent.divide(outer_exponent)) for base, exponent in group]
                if all(_is_nestable_power(*pair) for pair in inner_pairs):
                    inner = self._multiply_factors(self._group_powers(inner_pairs))
                    candidates.append(graph.make_power(inner, self._build_exponent(outer_exponent)))
        return self.select_shortest(candidates)

    def _build_exponent(self, product: NestedProduct) -> Node:
        """Write −α·(1 − ε) as α·(ε − 1), if that is shorter."""
        candidates = [self.build_shortest_node(product)]
        if product.coefficient < 0:
            for (base, exponent), multiplicity in product.powers.items():
                is_difference = any(term.coefficient < 0 for term in base.terms)
                if is_difference and exponent is ONE and multiplicity == 1:
                    negated = self._builder.make_sum((-term for term in base.terms), False)
                    cofactor = -product.divide(NestedProduct.from_base(base))
                    candidates.append(self._build_product(cofactor.multiply(negated)))
        return self.select_shortest(candidates)

    def _make_power_sort_key(self, key: NestedPowerKey) -> tuple[float, int, int]:
        base, exponent = key
        base_hash = self._compute_tie_breaker(self._build_base(base))
        return base.leaf_count, base_hash, self._compute_tie_breaker(exponent)


def _sort_distinct_products(
    builder: NestedProductBuilder, products: list[NestedProduct]
) -> list[NestedProduct]:
    distinct = {product.key: product for product in products}
    return sorted(distinct.values(), key=builder.estimate_leaf_count)


def _is_negative_constant(node: Node) -> bool:
    return isinstance(node, ConstantNode) and not node.is_positive


def _make_rational_power(base: Node, exponent: Multiplicity) -> Node:
    return base if exponent == 1 else graph.make_power(base, graph.make_constant(exponent))


def _list_exponent_splittings(
    exponent_terms: dict[Node, list[Node]],
) -> set[tuple[tuple[Node, Node], ...]]:
    """Return x^(1 + α − αε) as one power, as x·x^(α − αε), and as x·x^α·x^(−αε)."""
    merged = [(base, graph.make_sum(terms)) for base, terms in exponent_terms.items()]
    constants_apart: list[tuple[Node, Node]] = []
    for base, terms in exponent_terms.items():
        constants_apart += [(base, term) for term in terms if isinstance(term, ConstantNode)]
        symbolic_terms = [term for term in terms if not isinstance(term, ConstantNode)]
        constants_apart.append((base, graph.make_sum(symbolic_terms)))
    separate = [(base, term) for base, terms in exponent_terms.items() for term in terms]
    return {tuple(merged), tuple(constants_apart), tuple(separate)}


def _is_nestable_power(base: Node, exponent: NestedProduct) -> bool:
    """Return whether a power is readable inside another, and is not flattened on construction."""
    is_integer = not exponent.powers and exponent.coefficient.q == 1
    is_small = exponent.coefficient.height_bits() <= _MAX_INNER_EXPONENT_BITS
    return is_small and (is_integer or base is EULER_NODE)


def _cancels_cofactor(term: NestedProduct, exponent: Multiplicity, cofactor: NestedProduct) -> bool:
    """Return whether term^exponent cancels some power of `cofactor`."""
    return any(
        cofactor.powers.get(key, 0) * multiplicity * exponent < 0
        for key, multiplicity in term.powers.items()
    )


def _list_absorbing_divisors(cofactor: NestedProduct, exponent: int) -> list[NestedProduct]:
    """Return divisors that move all positive factors of `cofactor`, or its atoms, into a sum."""
    positive = {key: value for key, value in cofactor.powers.items() if key[0].is_positive}
    atomic = {key: value for key, value in positive.items() if not key[0].terms}
    return [
        UNIT_PRODUCT.multiply(NestedProduct(abs(cofactor.coefficient), powers), -exponent)
        for powers in (positive, atomic)
    ]


def _hides_complement(base: NestedProductBase) -> bool:
    """Return whether a sum is like 1/p − 1, which is short but hides the factor 1 − p."""
    monomials = [
        term
        for term in base.terms
        if all(exponent is ONE and not factor.terms for factor, exponent in term.powers)
    ]
    if all(term.coefficient > 0 for term in monomials):
        return False
    has_positive_constant = any(term.coefficient > 0 and not term.powers for term in monomials)
    if base.is_positive and len(base.terms) == 2 and has_positive_constant:  # a complement itself
        return False
    return any(multiplicity < 0 for term in monomials for multiplicity in term.powers.values())


def _find_denominator_clearing_factor(terms: Sequence[NestedProduct]) -> NestedProduct:
    """Return the divisor that leaves no term with a positive base in its denominator."""
    powers = {}
    for key in dict.fromkeys(key for term in terms for key in term.powers if key[0].is_positive):
        minimum = min(term.powers.get(key, 0) for term in terms)
        if minimum:
            powers[key] = minimum
    return NestedProduct(compute_term_content(terms), powers)


def _group_by_shared_power(terms: list[NestedProduct]) -> list[list[NestedProduct]]:
    """Return each group of several terms that share a power, by descending potential saving."""
    groups = defaultdict(list)
    for term in terms:
        for (base, exponent), multiplicity in term.powers.items():
            groups[base, exponent, multiplicity > 0].append(term)
    scored_groups = [
        (len(group) * (1 + base.leaf_count), group)
        for (base, _, _), group in groups.items()
        if len(group) > 1
    ]
    return [group for _, group in sorted(scored_groups, key=lambda scored: -scored[0])]


def _find_common_factor(terms: Sequence[NestedProduct]) -> NestedProduct:
    """Return the factors that are in the numerator of every term, or in every denominator."""
    first = terms[0]
    powers = {}
    for key in first.powers:
        multiplicities = [term.powers.get(key, 0) for term in terms]
        if min(multiplicities) > 0:
            powers[key] = min(multiplicities)
        elif max(multiplicities) < 0:
            powers[key] = max(multiplicities)
    has_common_coefficient = all(term.coefficient == first.coefficient for term in terms)
    return NestedProduct(first.coefficient if has_common_coefficient else fmpq(1), powers)


def _is_polynomial_in(factor: NestedProduct, terms: Sequence[NestedProduct]) -> bool:
    """Return whether `terms` are like x² + 3x, which is not written x·(x + 3) in a longer sum."""
    if any(base.terms or exponent is not ONE for base, exponent in factor.powers):
        return False
    return all(term.powers.keys() == factor.powers.keys() for term in terms)
