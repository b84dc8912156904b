-- The real training plays, measured as the probe's slots and the listens are.
create view $real_metrics as
select
    gini(list(plays), $catalogue_size) as gini,
    sum(plays * plays) / sum(plays) as popularity,
    (
        select gini(list(plays), count(*))
        from (select sum(plays) as plays from $catalogue where artist is not null group by artist)
    ) as artist_gini,
    shannon(list(plays)) as entropy,
    coalesce(sum(plays) filter (where long_tail), 0) / sum(plays) as long_tail_share,
    sum(plays) / $listener_count as session_length,
    sum(plays) filter (where release_round > 0) / sum(plays) as new_share
from $catalogue;
