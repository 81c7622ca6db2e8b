# shellcheck shell=bash
# Completion of the ferry program, for bash and for zsh's bashcompinit. It reads the program's help.

_ferry() {
    local program=$1 word=$2 previous=$3 words="" each command=()
    for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case ${command[*]}:$each in
        :tiles | :channelize | :tune | :cells | :devices | :plan | :profile | :bench | :demo | \
            plan:tiles | plan:channelize | plan:tune | plan:cells) command+=("$each") ;;
        esac
    done

    case $previous:$word in
    --device:*) words="auto cpu opencl cuda" ;;
    --metric:*) words="sad ssd ssd-normed ccorr ccorr-normed ccoeff ncc" ;;
    --format:*) words="cf32 ci16 ci12 ci8 cu8 rf32 ri16 ri8 ru8" ;;
    --output-format:*) words="cf32 ci16 ci8" ;;
    --type:*) words="uint8 uint16 float32 float64" ;;
    *:-*) words=$("$program" "${command[@]}" --help | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p') ;;
    plan:* | profile:* | bench:*) words="tiles channelize tune cells" ;;
    *) ((${#command[@]})) || words=$("$program" --help | sed -nE 's/^  ([a-z]+) .*/\1/p') ;;
    esac
    # shellcheck disable=SC2207 # no word has a space, and zsh lacks mapfile
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}

complete -o default -F _ferry ferry
