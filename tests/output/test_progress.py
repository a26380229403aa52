from causalinv.output import progress


def test_a_bar_leaves_piped_output_in_its_pipe(monkeypatch, capsys):
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    with progress.progress("Working", 2) as advance:
        advance(1)
        print("from the user's model")
    assert capsys.readouterr().out == "from the user's model\n"
