-- `weight` adds up the item's share of each playlist that holds it, and `attention` the weights of its ranks.
-- The remainder changes no key: it shows DuckDB their range, so that it can count in an array and not a hash table.
create macro $probe_counts(length) as table
select
    key::bigint // $catalogue_size as iteration, key::bigint % $catalogue_size as item,
    playlists, weight, attention
from (
    select
        (start + item)::ubigint % ($catalogue_size * ($iteration_count + 1))::ubigint as key,
        count(*) as playlists,
        sum(weight) as weight,
        sum(list_transform(range(1, $playlist_length + 1), lambda rank: rank_weight(rank))[rank]) as attention
    from (
        select
            iteration * $catalogue_size as start, one_in(len(playlist)) as weight,
            unnest(playlist) as item, generate_subscripts(playlist, 1) as rank
        from $probe_playlists(length)
    )
    group by key
);
