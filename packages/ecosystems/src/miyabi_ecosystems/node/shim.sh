# Put the preload back in a NODE_OPTIONS that the command has set.
case ${NODE_OPTIONS-} in
*"$shim_folder/node/preload.cjs"*) ;;
*) export NODE_OPTIONS="--require \"$shim_folder/node/preload.cjs\" ${NODE_OPTIONS-}" ;;
esac
exec "$shim_real" "$@"
