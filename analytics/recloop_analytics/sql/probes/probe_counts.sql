-- `weight` adds up the item's share of each playlist that holds it, and `attention` the weights of its ranks.
-- Large numbers are slow to add, so only short playlists have any: the `excess` of their share over a full one's.
-- The remainder changes no key: it shows DuckDB their range, so that it can count in an array and not a hash table.
create macro $probe_counts(length) as table
select
    key::bigint // $catalogue_size as iteration, key::bigint % $catalogue_size as item, playlists,
    playlists::hugeint * one_in(least(length, $playlist_length)) + coalesce(excess, 0) as weight, attention
from (
    select
        (start + item)::ubigint % ($catalogue_size * ($iteration_count + 1))::ubigint as key,
        count(*) as playlists,
        sum(excess) as excess,
        sum(attention) as attention
    from (
        select start, excess, unnest(playlist) as item, unnest(attention) as attention
        from (
            select
                iteration * $catalogue_size as start,
                nullif(one_in(len(playlist)) - one_in(least(length, $playlist_length)), 0) as excess,
                playlist,
                list_transform(range(1, $playlist_length + 1), lambda rank: rank_weight(rank))[:len(playlist)] as attention
            from $probe_playlists(length)
        )
    )
    group by key
);
