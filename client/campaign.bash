# shellcheck shell=bash
# Completion for campaign. The program knows the candidates; this only shows them.

_campaign() {
	local words candidate
	# Split here, since bash also breaks words at the colon of ID:RUN and of test ids.
	read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
	[[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
	COMPREPLY=()
	while IFS= read -r candidate; do
		case $candidate in
		:files) compopt -o default ;;
		:folders) compopt -o dirnames ;;
		*) COMPREPLY+=("$(printf %q "$candidate")") ;;
		esac
	done < <("$1" --complete "${words[@]:1}" 2>/dev/null)
}
complete -F _campaign campaign
