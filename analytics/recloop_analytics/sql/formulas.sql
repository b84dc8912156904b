-- Sums of doubles depend on the order in which threads add them. Every sum in these files is therefore
-- over integers or over a sorted list, and a metric is the same to the last bit each time.

-- `counts` is a list of whole numbers. It is filled up with zeros to `size`.
create macro gini(counts, size) as
(
    2 * list_sum(list_transform(list_sort(counts), lambda x, i: i * x))
    + (size - 2 * len(counts) - 1) * list_sum(counts)
) / nullif(size * list_sum(counts), 0);

create macro shannon(counts) as
ln(list_sum(counts)) - list_sum(list_transform(list_sort(counts), lambda x: x * ln(x))) / list_sum(counts);

-- 1/n in fixed point, so that fractions can be added as integers.
create macro one_in(n) as (1::bigint << 62) // greatest(n, 1);

create macro from_fixed(total) as total / (1::hugeint << 62);

-- The attention that a rank gets, 1 / log2(rank + 1), as an integer.
create macro rank_weight(rank) as ((1::bigint << 40) / log2(rank + 1))::bigint;
