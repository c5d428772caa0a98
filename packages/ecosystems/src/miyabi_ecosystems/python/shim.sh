# Put the hooks back in front of a PYTHONPATH that the command has set.
case ${PYTHONPATH-}: in
"$shim_folder/python:"*) ;;
*) export PYTHONPATH="$shim_folder/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$shim_real" "$@"
