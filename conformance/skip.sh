#!/bin/sh
# Ends a test that lacks something: skip.sh NAME REASON
case ",${ARROWDEV_REQUIRE:-}," in
*",$1,"*)
  echo "ARROWDEV_REQUIRE names $1, but $2"
  exit 1
  ;;
esac
echo "skipped: $2"
exit 77
