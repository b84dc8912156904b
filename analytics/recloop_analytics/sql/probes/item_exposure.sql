create view $item_exposure as
select iteration, item, coalesce(playlists, 0) as playlists
from $iterations cross join $log_items left join $item_counts using (iteration, item);
