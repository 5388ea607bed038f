#!/bin/sh
# Five processes that are hard to end together. Each adds its pid to ./pids.
# shellcheck disable=SC2016
stay='echo $$ >> pids; exec sleep 120'
echo $$ >> pids
sh -c "$stay" &
(sh -c "$stay" &)
(env -i PATH="$PATH" sh -c "trap '' TERM; $stay" &)
(perl -MPOSIX -e 'setsid; exec @ARGV' sh -c "$stay" &)
echo begun
wait
