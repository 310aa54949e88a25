# Ends a browser and clears up after it once our standard input closes. Only the process that
# launched the browser holds the other end, so this happens however that process dies.
group=$1 tenths=$2 throwaway=$3
read -r _
while [ "$tenths" -gt 0 ] && kill -0 "$group"; do
    sleep 0.1
    tenths=$((tenths - 1))
done
kill -s KILL -- "-$group"
# A dying process can still add a file while the folder is being removed.
[ -z "$throwaway" ] || rm -rf -- "$throwaway" || { sleep 0.5; rm -rf -- "$throwaway"; }
