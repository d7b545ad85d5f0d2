import csv
import io

import pytest
import xlsxwriter

ANSWERS = [["2026-03-04 05:06:07", "R_1", "Why is it so slow?"], ["2026-03-05 05:06:07", "R_2", "Fine"]]
QUALTRICS = ["StartDate", "ResponseId", "Q1"]
QUESTIONS = ["Start Date", "Response ID", "What could be better?\nBe frank, please."]
IMPORT_IDS = ['{"ImportId":"startDate","timeZone":"UTC"}', '{"ImportId":"_recordId"}', '{"ImportId":"QID1_TEXT"}']
MONKEY = ["Collector ID", "Respondent ID", "Q1"]
HEADERS = {
    "qualtrics": [QUALTRICS, QUESTIONS, IMPORT_IDS],
    "without-import-ids": [QUALTRICS, QUESTIONS],
    "without-questions": [QUALTRICS, IMPORT_IDS],
    "legacy": [["V8", "V1", "Q1"], ["StartDate", "ResponseID", "Why?"]],
    "single-quotes": [["A", "B", "Q1"], ["When", "Who", "Why?"], ["{'ImportId': 'QID1'}"] * 3],
    "surveymonkey": [MONKEY, ["", "", "Open-Ended Response"]],
    "surveymonkey-choice": [MONKEY, ["", "", "Other (please specify)"]],
    "surveymonkey-trimmed": [["Date", "Who", "Q1"], ["", "Response", "Open-Ended Response"]],
}


def saved(rows, suffix):
    if suffix == "csv":
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return text.getvalue()
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("text_column", ["Q1", "Comment"])
@pytest.mark.parametrize("tool", HEADERS)
def test_a_survey_export_gives_the_records_of_a_clean_file(read_saved, tool, text_column, suffix):
    names, *extra = HEADERS[tool]
    names = [*names[:2], text_column]

    def records(rows):
        found = read_saved(f"a.{suffix}", saved(rows, suffix), text_field="Q1" if text_column == "Q1" else None)
        return [(record.record_id, record.time, record.text) for record in found]

    assert records([names, *extra, *ANSWERS]) == records([names, *ANSWERS])
    assert len(records([names, *ANSWERS])) == 2


@pytest.mark.parametrize(
    ("names", "row"),
    [
        (QUALTRICS, ["", "", "What could be better?"]),
        (MONKEY, ["7", "8", "Open-Ended Response"]),
        (["Respondent ID", "Kind", "Q1"], ["", "Web", "Too slow"]),
        (["id", "Kind", "Q1"], ["7", "Open-Ended Response", "Too slow"]),
        (["Note", "Kind", "Q1"], ["", "Open-Ended Response", "Too slow"]),
        (["id", "Kind", "Q1"], ["", "", "Response"]),
        (["id", "Kind", "Q1"], ["7", "Log", '{"ImportId":"x"} is all that it prints']),
    ],
)
def test_a_first_answer_that_resembles_a_header_is_kept(read_saved, names, row):
    records = read_saved("a.csv", saved([names, row, ANSWERS[1]], "csv"), text_field="Q1")
    assert [record.text for record in records] == [row[2], "Fine"]


def test_an_export_whose_ids_were_blanked_keeps_its_first_answer(read_saved):
    records = read_saved("a.csv", "Respondent ID,Collector ID,Comment\n,,Too slow\n,,Fine")
    assert [record.text for record in records] == ["Too slow", "Fine"]


def test_questions_that_read_like_column_names_do_not_replace_the_header(read_saved):
    content = "ResponseId,Q1,Q2,Q3,Q4\nResponse ID,Title,Product,Rating,Why?\nR_1,Hm,Kettle,2,Too slow"
    assert [record.text for record in read_saved("a.csv", content, text_field="Q4")] == ["Too slow"]
