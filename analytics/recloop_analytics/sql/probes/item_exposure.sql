create view $item_exposure as
select iteration, item, coalesce(playlists, 0) as playlists
from $iterations
join $log_items on coalesce(release_round, 0) <= iteration * $day_length
left join $item_counts using (iteration, item);
