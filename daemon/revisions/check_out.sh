#!/bin/sh
# Arguments: REPOSITORY TREE COMMIT NEWEST
#
# Makes TREE a checkout of COMMIT, with its submodules. TREE is a repository of its own with its own copy of the objects,
# so the user's REPOSITORY is only read, and a gc there does no harm. Files that git does not track stay, as they do
# under `git bisect`. The script may have been killed at any point of its last run.
#
# The exit code is 3 if only this commit cannot be checked out.
#
# The functions work on $commit, $tree, $store (its git folder), $url, $source and $source_store. A submodule is done in
# a subshell that sets these anew.
# shellcheck disable=SC2030,SC2031

export GIT_TERMINAL_PROMPT=0 GIT_NO_REPLACE_OBJECTS=1
tab=$(printf '\t')

# The folders are always named: if ours were damaged, git would otherwise find some repository above it.
ours() {
	git -C "$tree" --git-dir="$store" --work-tree="$tree" --literal-pathspecs -c core.hooksPath=/dev/null \
		-c core.fsmonitor=false -c core.quotePath=false -c gc.auto=0 -c maintenance.auto=false \
		-c submodule.recurse=false -c fetch.fsckObjects=false -c 'safe.directory=*' "$@"
}

# Prints the git folder of a checkout or a bare repository of the user's.
store_of() { git rev-parse --resolve-git-dir "$1/.git" 2>/dev/null || git rev-parse --resolve-git-dir "$1" 2>/dev/null; }

# A checkout that `git worktree` made has its objects and settings in the main one's git folder.
common_store_of() (
	cd "$1" && cd "$(cat commondir 2>/dev/null || echo .)" && pwd
)

prepare_store() {
	if [ ! -d "$store/objects" ] || ! ours rev-parse --git-dir >/dev/null 2>&1; then
		format=
		[ ${#commit} = 64 ] && format=--object-format=sha256
		rm -rf "$store" "$tree" && mkdir -p "$store" "$tree" && ours init --quiet ${format:+"$format"} || return
	fi
	find "$store" -path "$store/modules" -prune -o -type f \( -name '*.lock' -o -name 'tmp_pack_*' \) -exec rm -f {} +
	if [ "$store" != "$tree/.git" ]; then
		rm -rf "$tree/.git" && printf 'gitdir: %s\n' "$store" >"$tree/.git" && ours config core.worktree "$tree" || return
	fi
	ours config remote.origin.url "$url" && ours config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
}

# A ref is made only when all of a commit's objects are there, so a fetch that was cut short does not count.
has() { [ -n "$(ours for-each-ref --count=1 --contains "$1" refs/kept 2>/dev/null)" ]; }

# A partial clone cannot serve the objects that it lacks. Our copy of it gets them from the same origin.
copy_partial_clone() {
	cp -Rf "$1/objects/." "$store/objects" && ours config remote.origin.promisor true || return
	[ ! -f "$1/shallow" ] || cp -f "$1/shallow" "$store"
	git --git-dir="$1" for-each-ref --format='update %(refname) %(objectname)' refs/tags | ours update-ref --stdin
	ours update-ref "refs/kept/$2" "$2"
}

# Tags come too, since builds derive their version from them.
copy_from_user() {
	common=$(common_store_of "$1") || return
	if git config --file "$common/config" --get-regexp '^remote\..*\.promisor$' >/dev/null; then
		copy_partial_clone "$common" "$2"
	else
		ours -c protocol.file.allow=always fetch --quiet --update-shallow --no-recurse-submodules \
			--upload-pack="git -c 'safe.directory=*' -c uploadpack.allowAnySHA1InWant=true upload-pack" \
			"$common" "+$2:refs/kept/$2" '+refs/tags/*:refs/tags/*'
	fi
}

# Some servers do not give out a commit by its hash. The address may come from .gitmodules, so git must not trust it.
fetch_from_origin() (
	[ -n "$source_store" ] || export GIT_PROTOCOL_FROM_USER=0
	ours fetch --quiet --no-recurse-submodules origin "+$1:refs/kept/$1" ||
		{ ours fetch --quiet --no-recurse-submodules origin && ours update-ref "refs/kept/$1" "$1"; }
)

# Prints "HASH<tab>PATH" for each submodule of a commit.
submodules_of() { ours ls-tree -r "$1" 2>/dev/null | LC_ALL=C sed -n 's/^160000 commit //p'; }

# Git leaves the files of a submodule that is gone. And Python trusts its bytecode if the source has the same size and
# was written in the same second, as may happen between two quick builds.
remove_outdated() {
	ours rev-parse --quiet --verify HEAD >/dev/null || return 0
	ours diff-tree -r --no-renames HEAD "$1" | LC_ALL=C sed -n '/^:160000 /p;/\.py$/p' | while IFS=$tab read -r change path; do
		case $change in
		':160000 160000 '*) ;;
		':160000 '*) rm -rf "${tree:?}/$path" ;;
		*)
			file=$tree/${path%.py}
			[ ! -d "${file%/*}/__pycache__" ] || rm -f "${file%/*}/__pycache__/${file##*/}".*.pyc
			;;
		esac
	done
}

switch_to() {
	remove_outdated "$1"
	echo "$1" >"$store/unfinished" || return
	if ours checkout --quiet --force --detach "$1" -- ||
		{ rm -f "$store/index" && ours checkout --quiet --force --detach "$1" --; }; then
		rm "$store/unfinished"
	else
		# The tree may now have files of both commits, and the next checkout removes only those in the index.
		{ ours read-tree HEAD "$1" || ours read-tree "$1" || ours read-tree HEAD; } 2>/dev/null
		rm "$store/unfinished"
		return 3
	fi
}

# Git does not know the files that a killed checkout wrote, so only finishing that one lets the next remove them.
switch() {
	[ ! -s "$store/unfinished" ] || switch_to "$(cat "$store/unfinished")"
	switch_to "$commit"
}

name_of_submodule() {
	ours config --file .gitmodules --get-regexp --name-only '^submodule\..*\.path$' | while IFS= read -r key; do
		if [ "$(ours config --file .gitmodules "$key")" = "$1" ]; then
			key=${key#submodule.}
			printf '%s\n' "${key%.path}"
			break
		fi
	done
}

# The user's copy of a submodule is in its folder or, if their present commit lacks it, still in their git folder.
find_users_submodule() {
	store_of "$source/$2" && return
	[ -n "$source_store" ] || return
	store_of "$source_store/modules/$1" || store_of "$(common_store_of "$source_store")/modules/$1"
}

check_out_submodule() (
	commit=$1 path=$2
	name=$(name_of_submodule "$path" 2>/dev/null)
	case /${name:=$path}/ in */../*) exit 0 ;; esac
	ours config --unset "submodule.$name.url"
	ours submodule --quiet init -- "$path" 2>/dev/null
	url=$(ours config "submodule.$name.url")
	update=$(ours config "submodule.$name.update")
	source_store=$(find_users_submodule "$name" "$path")
	if [ -n "$source_store" ]; then
		url=$(git config --file "$source_store/config" remote.origin.url || printf '%s\n' "${url:-$source_store}")
	elif [ -z "$url" ] || [ "$update" = none ]; then
		exit 0
	fi
	source=$source/$path store=$store/modules/$name tree=$tree/$path
	mkdir -p "$tree" && prepare_store || exit 1
	if has "$commit" || { [ -n "$source_store" ] && copy_from_user "$source_store" "$commit"; } ||
		fetch_from_origin "$commit"; then
		switch || exit
		check_out_submodules
	elif [ -n "$source_store" ]; then
		printf 'the submodule %s has no commit %s, and it cannot be fetched\n' "$path" "$commit" >&2
		exit 3
	else
		# The user's checkout does without it too.
		printf 'the submodule %s cannot be fetched, and stays empty\n' "$path" >&2
		rm -rf "$tree" && mkdir "$tree"
	fi
)

check_out_submodules() {
	submodules_of "$commit" | while IFS=$tab read -r hash folder; do
		check_out_submodule "$hash" "$folder" </dev/null || exit
	done
}

source=$1 tree=$2 commit=$3 newest=$4
store=$tree/.git
source_store=$(store_of "$source")
url=$([ -n "$source_store" ] && git config --file "$(common_store_of "$source_store")/config" remote.origin.url) || url=$source

mkdir -p "$tree" && prepare_store || exit 1
for wanted in "$newest" "$commit"; do
	if ! has "$wanted" && ! { [ -n "$source_store" ] && copy_from_user "$source_store" "$wanted"; }; then
		printf 'cannot copy the commit %s from %s\n' "$wanted" "$source" >&2
		exit 1
	fi
done
switch || exit
check_out_submodules
