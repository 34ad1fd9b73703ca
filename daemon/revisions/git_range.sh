#!/bin/sh
# Arguments: FOLDER BAD GOOD...
#
# Prints "repository PATH"; for each good end "good DISTANCE HASH", where DISTANCE counts the first parents of BAD that
# it lacks; and the commits, oldest first. A mistake of the user's is "error MESSAGE", with exit code 0.

unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR GIT_NAMESPACE
export GIT_NO_REPLACE_OBJECTS=1 GIT_NO_LAZY_FETCH=1
folder=$1 bad_name=$2
shift 2
most=10000

# In a container the checkout often belongs to another user, and its code is about to run anyway.
ask() { git --no-optional-locks -c 'safe.directory=*' -C "$folder" "$@"; }
resolve() { ask rev-parse --quiet --verify --end-of-options "$1^{commit}"; }

refuse() {
	printf 'error %s\n' "$1"
	exit 0
}

refuse_as_missing() {
	if [ "$(ask rev-parse --is-shallow-repository)" = true ]; then
		refuse "$1; it is a shallow clone, so first run 'git fetch --unshallow' there"
	fi
	refuse "$1; $2"
}

command -v git >/dev/null || refuse 'git is not on your PATH'
repository=$(ask rev-parse --show-toplevel) && [ -n "$repository" ] || repository=$(ask rev-parse --absolute-git-dir) ||
	refuse "$folder is not in a git repository: name one with --repo, or search installed builds with --versions"
printf 'repository %s\n' "$repository"

bad=$(resolve "$bad_name") ||
	refuse_as_missing "$repository has no commit '$bad_name'" 'fetch it, or name another with --bad'
farthest=0
for good_name; do
	good=$(resolve "$good_name") ||
		refuse_as_missing "$repository has no commit '$good_name'" 'fetch it, or name another with --good'
	distance=$(ask rev-list --first-parent --count "$bad" "^$good" --) || exit
	resolve "$bad~$distance" >/dev/null ||
		refuse_as_missing "'$good_name' and '$bad_name' have no common history in $repository" 'name another --good'
	[ "$distance" -le "$farthest" ] || farthest=$distance
	echo "good $distance $good"
done

if [ "$farthest" = 0 ] && [ "$good" = "$bad" ]; then
	refuse "the good and the bad end are the same commit, $bad: name others with --good and --bad, or search what else has changed with --repo or --versions"
elif [ "$farthest" = 0 ]; then
	refuse "the bad end '$bad_name' is older than the good end '$good_name': --good is the one on which the tests passed, and must come first"
elif [ "$farthest" -gt "$most" ]; then
	refuse "there are $farthest commits between the ends, and the limit is $most: name a later --good"
fi
ask rev-list --first-parent --reverse --max-count=$((farthest + 1)) --encoding=UTF-8 \
	--format='revision %H %P%x1f%an%x1f%s' "$bad" -- | LC_ALL=C sed -n '/^revision /p' | cut -b 1-2000
