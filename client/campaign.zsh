#compdef campaign
# The program knows the candidates; this only shows them.

local -a candidates=(${(f)"$($words[1] --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})

case $candidates[1] in
:files) _files ;;
:folders) _files -/ ;;
*) compadd -a candidates ;;
esac
