-- Who gets the probe's slots.
create view $exposure as
select iteration, item_id, artist_id, title, artist_name, plays, playlists
from $item_exposure
join $catalogue using (item);
