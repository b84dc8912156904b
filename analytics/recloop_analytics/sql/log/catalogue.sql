create view $catalogue as
select
    item, item_id, artist_id, title, artist_name, attributes, plays, coalesce(release_round, 0) as release_round,
    rank() over (order by plays desc) - 1 >= count(*) over () / 5 as long_tail,
    min(item) filter (where artist_id is not null) over (partition by artist_id) as artist
from $log_items
join (select item, count(*) as plays from $log_train_plays group by item) using (item);
