#compdef ranktop
# zsh completion for ranktop. The program itself says what fits, or exits 1 where a file name does.

local output
local -a choices
if output=$(${~words[1]} complete -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null); then
    choices=(${${${(f)output}//:/\\:}/$'\t'/:})
    _describe ranktop choices
else
    compset -P '--*='
    _files
fi
