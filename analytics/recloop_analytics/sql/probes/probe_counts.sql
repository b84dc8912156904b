-- `weight` adds up the item's share of each playlist that holds it. The remainder changes no key: it shows
-- DuckDB their range, so that it can count in an array and not a hash table.
create macro $probe_counts(length) as table
select key::bigint // $catalogue_size as iteration, key::bigint % $catalogue_size as item, playlists, weight
from (
    select
        (start + item)::ubigint % ($catalogue_size * ($iteration_count + 1))::ubigint as key,
        count(*) as playlists,
        sum(weight) as weight
    from (
        select iteration * $catalogue_size as start, one_in(len(playlist)) as weight, unnest(playlist) as item
        from $probe_playlists(length)
    )
    group by key
);
