"""Every built-in tool, in the order in which a model is told of them."""

from windag_desktop.tools.builtin import asking, files, memory, scanning, shell, table_query, web

BUILT_IN = {
    tool.name: tool
    for tool in (
        *(files.file_read, files.file_write, files.file_edit, files.sheet_edit),
        *(files.file_move, files.file_delete, scanning.file_scan, files.glob, files.grep),
        *(table_query.table_query, shell.shell),
        *(web.web_search, web.web_fetch, memory.memory_read, memory.memory_write, asking.ask),
    )
}
